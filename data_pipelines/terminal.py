"""Messages and progress bars."""

import datetime
import operator
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich import progress
from rich.console import Console

Item = TypeVar("Item")

# Names and paths are the user's text, so nothing in them may be read as markup.
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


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


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """A bar on a terminal, and elsewhere a line now and then."""
    total = total or operator.length_hint(items)
    with progress_bar() as bar:
        started, next_line = time.monotonic(), 5.0
        for done, item in enumerate(bar.track(items, total=total, description=description), 1):
            yield item
            if not console.is_terminal and (spent := time.monotonic() - started) > next_line and done < total:
                next_line = spent + min(2 * spent, 300)
                left = datetime.timedelta(seconds=round(spent * (total - done) / done))
                console.print(f"{description}: {done:,} of {total:,}, {left} left")
