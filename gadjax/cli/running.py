"""A command runs as a program, and a mistake ends it with one message."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import NoReturn, cast

from data_pipelines.errors import InputError
from gadjax.cli.process import restart_with_huge_pages
from gadjax.cli.signals import INTERRUPTED, TERMINATED, CutShort, end_at_once, no_lost_signals, on_sigterm
from gadjax.training.errors import DivergedError, Terminated, is_out_of_memory, out_of_memory_message

_MISTAKE, FAILURE = 2, 1


def run_as_program(main: Callable[[], None]) -> None:
    restart_with_huge_pages()
    try:
        main()
    except CutShort as stop:
        # All is cleaned up by now, and Python's own exit would crash under a compilation that is still running.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(cast(int, stop.code))


@contextlib.contextmanager
def command() -> Iterator[None]:
    """Around a verb's `main`. SIGTERM unwinds it as Ctrl-C does, so that no draft is left behind."""
    try:
        with on_sigterm(end_at_once), no_lost_signals():
            yield
    except (InputError, OSError, DivergedError) as error:
        _exit(f"error: {error}", FAILURE if isinstance(error, DivergedError) else _MISTAKE)
    except Terminated as stop:
        _exit(str(stop), TERMINATED)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        raise CutShort(INTERRUPTED) from None
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        _exit(f"error: {out_of_memory_message(error)}", FAILURE)


def _exit(message: str, status: int) -> NoReturn:
    from data_pipelines.terminal import printable

    print(printable(message), file=sys.stderr)
    sys.exit(status)


@contextlib.contextmanager
def stdout_for_data() -> Iterator[Callable[[str], bool]]:
    """Messages go to stderr meanwhile. The function writes to stdout at once, and says whether anybody still reads."""
    stdout = sys.stdout

    def write(text: str) -> bool:
        try:
            stdout.write(text)
            stdout.flush()
        except BrokenPipeError:
            with open(os.devnull, "w") as nowhere:  # Python would fail again as it flushes on exit
                os.dup2(nowhere.fileno(), stdout.fileno())
            return False
        return True

    with contextlib.redirect_stdout(sys.stderr):
        yield write
