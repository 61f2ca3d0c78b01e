"""Long streams, a part at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def in_parts(items: Iterable[Item], size: int = 1000) -> Iterator[list[Item]]:
    """`itertools.batched`, which Python 3.11 lacks."""
    remaining = iter(items)
    while part := list(islice(remaining, size)):
        yield part
