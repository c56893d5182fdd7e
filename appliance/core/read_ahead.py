"""Decodes the next pictures on another core, while this one judges."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")

_AHEAD = 4


def read_ahead(items: Iterator[_Item]) -> Iterator[_Item]:
    """Yields the same items in order, and raises any error where it occurred. No item may be None."""
    with ThreadPoolExecutor(1) as reader:
        coming = deque(reader.submit(next, items, None) for _ in range(_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, items, None))
            yield item
