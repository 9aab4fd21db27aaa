"""Getting batches ready, on their devices, while the steps before them run."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

_AHEAD = 2


@contextlib.contextmanager
def prefetched[Item](items: Iterator[Item]) -> Iterator[Callable[[], Item]]:
    """Yields a function that takes the next item. Another thread makes them, and its errors come up in their turn."""
    worker = ThreadPoolExecutor(1, "batches")
    coming = deque(worker.submit(next, items) for _ in range(_AHEAD))

    def take() -> Item:
        coming.append(worker.submit(next, items))
        return coming.popleft().result()

    try:
        yield take
    finally:
        worker.shutdown(cancel_futures=True)
