"""What Ctrl-C and SIGTERM do, in each part of a command."""

import _thread
import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import NoReturn

INTERRUPTED, TERMINATED = 130, 143
"""These are the exit statuses."""


class CutShort(SystemExit):
    """A signal ended the command, perhaps while JAX was compiling in another thread."""


def end_at_once() -> NoReturn:
    raise CutShort(TERMINATED)


@contextlib.contextmanager
def sigterm_requests() -> Iterator[Callable[[], bool]]:
    """While training, SIGTERM only asks the loop to save and stop."""
    asked = threading.Event()
    with on_sigterm(asked.set):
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
        raise CutShort(INTERRUPTED if received[0] == signal.SIGINT else TERMINATED)


def sigterm_interrupts() -> contextlib.AbstractContextManager[None]:
    """Joining a job gives SIGTERM to JAX, which only notes it. In here it acts as Ctrl-C does."""

    def interrupt() -> NoReturn:
        raise KeyboardInterrupt

    return on_sigterm(interrupt)


@contextlib.contextmanager
def on_sigterm(action: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda number, frame: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


@contextlib.contextmanager
def no_lost_signals() -> Iterator[None]:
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
