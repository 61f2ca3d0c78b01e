"""Examples into batches of about one size, and batches into pieces that fit in memory."""

import gc
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

import torch

from annotations.errors import UserError
from kbert_core.engine.devices import is_out_of_memory


class Sized(Protocol):
    @property
    def size(self) -> int:
        """Its number of tokens."""


Example = TypeVar("Example", bound=Sized)
Result = TypeVar("Result")


def batches(examples: Iterable[Example], tokens: int) -> list[list[Example]]:
    """In order, each as near to `tokens` as it can be. An example is never cut."""
    made: list[list[Example]] = []
    filled = tokens
    for example in examples:
        if filled + example.size / 2 > tokens or not made:
            made.append([])
            filled = 0
        made[-1].append(example)
        filled += example.size
    return made


class MemoryLimit:
    """The most tokens to work on at once. It halves whenever memory runs out."""

    def __init__(self, tokens: int) -> None:
        self.tokens = tokens

    def run(self, work: Callable[[list[list[Example]]], Result], examples: Sequence[Example]) -> Result:
        """Call `work` on the examples in pieces, and again on smaller pieces for as long as it runs out."""
        while True:
            pieces = batches(examples, self.tokens)
            try:
                return work(pieces)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            if len(pieces) == len(examples):
                raise UserError(
                    "Memory ran out on a single example. Choose a smaller model or shorter windows."
                )
            self.tokens = min(self.tokens, sum(example.size for example in examples)) // 2
            # Out here the traceback is gone, and with it the failed attempt's tensors.
            gc.collect()
            torch.cuda.empty_cache()
