"""Messages and progress bars."""

import datetime
import operator
import re
import time
from collections.abc import Iterable, Iterator

from rich import progress
from rich.console import Console
from rich.text import Text

# Control characters but for tab and newline, the marks that reverse the direction of writing, and undecodable bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNDECODED_BYTES = range(0xDC80, 0xDD00)


def printable(text: str) -> str:
    """Spell out what a terminal would obey and what UTF-8 can't hold, such as `\\x1b` or a Latin-1 file name's é."""

    def spelled_out(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\x{code & 0xFF:02x}" if code < 0x100 or code in _UNDECODED_BYTES else f"\\u{code:04x}"

    return _UNPRINTABLE.sub(spelled_out, text)


class _PlainConsole(Console):
    def render_str(self, text: str, **options: object) -> Text:
        """Every string passes through here, whether it is printed alone or in a table."""
        return super().render_str(printable(text), **options)  # type: ignore[arg-type]


# Names and paths are the user's text, so nothing in them may be read as markup.
console = _PlainConsole(markup=False, emoji=False, highlight=False, soft_wrap=True)


def progress_bar() -> progress.Progress:
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        speed_estimate_period=120,
        disable=not console.is_terminal,
    )


def track[Item](items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """A bar on a terminal, and elsewhere a line now and then."""
    total = total or operator.length_hint(items)
    with progress_bar() as bar:
        started, next_line = time.monotonic(), 5.0
        for done, item in enumerate(bar.track(items, total=total, description=printable(description)), 1):
            yield item
            if not console.is_terminal and (spent := time.monotonic() - started) > next_line and done < total:
                next_line = spent + min(2 * spent, 300)
                left = datetime.timedelta(seconds=round(spent * (total - done) / done))
                console.print(f"{description}: {done:,} of {total:,}, {left} left")
