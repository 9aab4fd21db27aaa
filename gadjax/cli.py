"""What the commands share: their options, the set-up of the process, and mistakes reported as one message.

This is the only place that touches XLA's flags, caches, loggers and signals. The Python API leaves them alone.
"""

import _thread
import argparse
import contextlib
import io
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn, cast

from data_pipelines.errors import InputError, check_local, path_suggestion
from gadjax.training.errors import DivergedError, Terminated, is_out_of_memory, out_of_memory_message

_PREFIX = "--config."
# XLA's default CPU schedule allocates every loop's result at the start of the step, which takes half as much memory
# again and is no faster. pmap has no compiler options, so this must be set before JAX starts.
_FRUGAL_SCHEDULE = "--xla_cpu_scheduler_type=CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"
_QUIET_LIBRARIES = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
}
_RESTARTED = "GADJAX_RESTARTED"
_MISTAKE, _FAILURE, _INTERRUPTED, _TERMINATED = 2, 1, 130, 143


def path(text: str) -> Path:
    try:
        check_local(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return Path(text).expanduser()


def existing(text: str) -> Path:
    if not (found := path(text)).exists():
        raise argparse.ArgumentTypeError(f"there is no {found}. {path_suggestion(found)}".strip())
    return found


def add_config(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", required=True, help="a file, or a shipped config's name. Change a setting with --config.KEY=VALUE")
    add("--init", metavar="MODEL", help="start from bundled, a workdir, an exported folder or a released checkpoint")
    add("--workdir", type=path, metavar="DIR", help="default: runs/<config name>")


def add_presentation(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--blur", action="store_true", help="blur heads in every picture and video, and keep no unblurred copy")
    add("--start-time", metavar="TIME", help="the clock at the first frame, as 14:30:00 or 2025-06-01T14:30:00+02:00")
    add("--zones", type=existing, metavar="FILE", help="named polygons: a CSV of zone,x,y, JSON, GeoJSON or LabelMe")


def add_cluster(parser: argparse.ArgumentParser, title: str) -> None:
    add = parser.add_argument_group(title).add_argument
    add("--distributed", action="store_true", help="find the others from the environment of Slurm or a TPU VM")
    add("--coordinator", metavar="HOST:PORT", default=os.environ.get("JAX_COORDINATOR_ADDRESS"), help="process 0's")
    add("--processes", type=int, metavar="N", default=os.environ.get("JAX_NUM_PROCESSES"))
    add("--process", type=int, metavar="I", default=os.environ.get("JAX_PROCESS_ID"), help="this one, from 0")


def parse(
    parser: argparse.ArgumentParser, argv: Sequence[str] | None, trains: bool = False
) -> tuple[argparse.Namespace, dict[str, str]]:
    """The parser's own options, and the config's overrides. It then sets the process up, and runs the plug-ins."""
    parser.add_argument(
        "--plugin",
        type=existing,
        action="append",
        default=[],
        metavar="FILE",
        help="a Python file that registers plug-ins",
    )
    others, overrides = [], {}
    words = iter(sys.argv[1:] if argv is None else argv)
    for word in words:
        if word.startswith(_PREFIX):
            key, joined, value = word.removeprefix(_PREFIX).partition("=")
            if not joined and (value := next(words, "--")).startswith("--"):
                parser.error(f"{word} needs a value, as in {word}=VALUE")
            overrides[key] = value
        else:
            others.append(word)
    options = parser.parse_args(others)
    if "config" in options:
        options.workdir = options.workdir or Path("runs") / Path(options.config).stem
        overrides |= {"train.init": options.init} if options.init else {}
    set_up_process(trains)
    for file in options.plugin:
        from gadjax.config.plugins import run_plugin_file

        run_plugin_file(file)
    return options, overrides


def set_up_process(trains: bool = True) -> None:
    """JAX and the others read most of this when they are imported. What the user has set wins."""
    if _FRUGAL_SCHEDULE not in (flags := os.environ.get("XLA_FLAGS", "")):
        os.environ["XLA_FLAGS"] = f"{_FRUGAL_SCHEDULE} {flags}"
    if not trains:
        # JAX would take three quarters of a GPU at once, and leave too little for a detector.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if (platforms := os.environ.get("JAX_PLATFORMS")) and "cpu" not in platforms.split(","):
        os.environ["JAX_PLATFORMS"] = f"{platforms},cpu"  # the matcher's callback needs it, and the first stays first
    for name, value in _QUIET_LIBRARIES.items():
        os.environ.setdefault(name, value)
    # Orbax and TFDS warn about ordinary things, such as records that are not built yet. absl makes its own logger, so
    # asking for that before it is imported would give it one of the wrong class.
    import absl.logging

    absl.logging.get_absl_logger().setLevel("CRITICAL")
    _cache_compiled_programs()
    tolerate_the_terminal()


def tolerate_the_terminal() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal that lacks "é" must not end a run


def _default_cache() -> Path:
    return path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "gadjax" / "compiled"


def forgo_default_cache() -> None:
    """Only process 0 writes the cache, so hosts that don't share it would disagree about what they have to compile."""
    if os.environ.get("JAX_COMPILATION_CACHE_DIR") == str(_default_cache()):
        del os.environ["JAX_COMPILATION_CACHE_DIR"]


def compile_apart() -> None:
    """By default the processes of a job tune a GPU program together, and would wait for one that compiles another."""
    os.environ["XLA_FLAGS"] = f"--xla_gpu_shard_autotuning=false {os.environ.get('XLA_FLAGS', '')}"


def _cache_compiled_programs() -> None:
    """An empty JAX_COMPILATION_CACHE_DIR turns the cache off."""
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    folder = _default_cache()
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(2**30))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")


class _CutShort(SystemExit):
    """A signal ended the command, perhaps while JAX was compiling in another thread."""


def _end_at_once() -> NoReturn:
    raise _CutShort(_TERMINATED)


def ask_for_huge_pages() -> None:
    """XLA maps its scratch memory anew for each call, and faulting that in by small pages takes a fifth of the time.

    glibc reads this as a process starts, so it reaches only those that start later.
    """
    if "glibc.malloc.hugetlb" not in (tunables := os.environ.get("GLIBC_TUNABLES", "")):
        os.environ["GLIBC_TUNABLES"] = f"glibc.malloc.hugetlb=1:{tunables}".rstrip(":")


def _restart_with_huge_pages() -> None:
    """Another program that runs a command inside itself, such as a debugger or a notebook, is never restarted."""
    program = next((word for word in sys.orig_argv[1:] if not word.startswith("-")), "")
    is_gadjax = re.fullmatch(r"gadjax(\.(?!py$)\w+)?", Path(program).name)
    if os.environ.pop(_RESTARTED, None) is None and is_gadjax and sys.platform == "linux":
        ask_for_huge_pages()
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {_RESTARTED: "1"})


def run_as_program(main: Callable[[], None]) -> None:
    _restart_with_huge_pages()
    try:
        main()
    except _CutShort as stop:
        # All is cleaned up by now, and Python's own exit would crash under a compilation that is still running.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(cast(int, stop.code))


@contextlib.contextmanager
def command() -> Iterator[None]:
    """Around a verb's `main`. SIGTERM unwinds it as Ctrl-C does, so that no draft is left behind."""
    try:
        with _on_sigterm(_end_at_once), _no_lost_signals():
            yield
    except (InputError, OSError, DivergedError) as error:
        _exit(f"error: {error}", _FAILURE if isinstance(error, DivergedError) else _MISTAKE)
    except Terminated as stop:
        _exit(str(stop), _TERMINATED)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        raise _CutShort(_INTERRUPTED) from None
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        _exit(f"error: {out_of_memory_message(error)}", _FAILURE)


def _exit(message: str, status: int) -> NoReturn:
    from data_pipelines.terminal import printable

    print(printable(message), file=sys.stderr)
    sys.exit(status)


@contextlib.contextmanager
def sigterm_requests() -> Iterator[Callable[[], bool]]:
    """While training, SIGTERM only asks the loop to save and stop."""
    asked = threading.Event()
    with _on_sigterm(asked.set):
        yield asked.is_set


@contextlib.contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """The first Ctrl-C or SIGTERM asks the block to finish, and takes effect after it. A second acts at once."""
    earlier = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    received: list[int] = []

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def note(number: int, frame: object) -> None:
        received.append(number)
        restore()

    if threading.current_thread() is not threading.main_thread():
        earlier.clear()
    for number in earlier:
        signal.signal(number, note)
    try:
        yield lambda: bool(received)
    finally:
        restore()
    if received:
        raise _CutShort(_INTERRUPTED if received[0] == signal.SIGINT else _TERMINATED)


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


def sigterm_interrupts() -> contextlib.AbstractContextManager[None]:
    """Joining a job gives SIGTERM to JAX, which only notes it. In here it acts as Ctrl-C does."""

    def interrupt() -> NoReturn:
        raise KeyboardInterrupt

    return _on_sigterm(interrupt)


@contextlib.contextmanager
def _on_sigterm(action: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda number, frame: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


@contextlib.contextmanager
def _no_lost_signals() -> Iterator[None]:
    """Python drops an exception that lands in JAX's garbage-collection callback, so its signal is sent again."""
    earlier = sys.unraisablehook

    def send_again(lost: "sys.UnraisableHookArgs") -> None:
        if not issubclass(lost.exc_type, KeyboardInterrupt | SystemExit):
            earlier(lost)
            return
        number = signal.SIGINT if issubclass(lost.exc_type, KeyboardInterrupt) else signal.SIGTERM
        # After a moment, or it would land in this very hook.
        threading.Timer(0.01, _thread.interrupt_main, [number]).start()

    sys.unraisablehook = send_again
    try:
        yield
    finally:
        sys.unraisablehook = earlier


def compile_without_gpu() -> None:
    """JAX's CUDA plug-in then loads without CUDA's libraries. No program for an absent card enters the cache."""
    os.environ.setdefault("JAX_SKIP_CUDA_CONSTRAINTS_CHECK", "1")
    os.environ.setdefault("JAX_ENABLE_COMPILATION_CACHE", "false")
