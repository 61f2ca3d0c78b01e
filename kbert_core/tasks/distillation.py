"""Distilled embeddings: new pieces learn to have the effect that their old pieces had.

Only the new rows train. The teacher is the same encoder, reading the same words under the old split.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kbert_core.engine.loop import Stage
from kbert_core.tasks.base import Parts
from kbert_core.tasks.passages import Passage, read_passages, stretches
from kbert_core.vocab.tokenizer import TextTokenizer

SNIPPET_TOKENS = 32
SNIPPETS_PER_PIECE = 6
EPOCHS = 3
TOKENS_PER_STEP = 1024
# As a share of the typical size of an embedding's entries.
RELATIVE_RATE = 0.15


@dataclass
class Snippet:
    new: list[int]
    old: list[int]
    # For each new token, the old token that covers its first character.
    matches: list[int]
    size: int
    targets: Tensor | None = None


class Distiller(nn.Module):
    def __init__(self, parts: Parts, base: TextTokenizer) -> None:
        super().__init__()
        self.parts, self.base, self.encoder = parts, base, parts.encoder
        self.table = parts.encoder.model.get_input_embeddings()
        self.change = nn.Parameter(torch.zeros_like(self.table.weight[base.size : parts.tokenizer.size]))

    def stage(self, train: Sequence[Passage]) -> Stage[Snippet]:
        snippets = list(self._snippets(train))
        return Stage(
            name="distilling",
            examples=lambda _: snippets,
            loss=self.loss,
            rates={self.change: RELATIVE_RATE * float(self.table.weight.detach().std())},
            epochs=EPOCHS if snippets else 0,
            tokens_per_step=TOKENS_PER_STEP,
        )

    @contextmanager
    def changing_new_rows(self) -> Iterator[None]:
        """Inside, the encoder reads new pieces with `change` added. Afterwards it is part of the table."""

        def add_change(_: nn.Module, inputs: tuple[Tensor], rows: Tensor) -> Tensor:
            number = inputs[0] - self.base.size
            return rows + F.embedding(number.clamp(min=0), self.change) * (number >= 0)[..., None]

        with self.table.register_forward_hook(add_change):
            yield
        with torch.no_grad():
            self.table.weight[self.base.size : self.parts.tokenizer.size] += self.change

    def loss(self, snippets: Sequence[Snippet]) -> Tensor:
        self.encoder.eval()
        if untaught := [snippet for snippet in snippets if snippet.targets is None]:
            with torch.no_grad():
                for snippet, states in zip(untaught, self._states([s.old for s in untaught]), strict=True):
                    snippet.targets = states[snippet.matches].half()
        targets = torch.cat([snippet.targets for snippet in snippets if snippet.targets is not None])
        states = torch.cat(self._states([snippet.new for snippet in snippets]))
        return (states - targets).square().mean(-1).sum()

    def _states(self, sequences: list[list[int]]) -> list[Tensor]:
        frames = [self.base.frame(ids) for ids in sequences]
        parts = self.encoder(frames).states.split([len(frame.ids) for frame in frames])
        return [
            part[f.start : f.start + len(ids)] for part, f, ids in zip(parts, frames, sequences, strict=True)
        ]

    def _snippets(self, train: Sequence[Passage]) -> Iterator[Snippet]:
        """Stretches of text, until each new piece has been seen in enough of them."""
        seen: Counter[int] = Counter()
        room = self.parts.room(self.encoder.longest_input)
        old_passages = read_passages([passage.report for passage in train], self.parts.task, self.base)
        for new, old in zip(train, old_passages, strict=True):
            for stretch in stretches(len(new.ids), SNIPPET_TOKENS):
                tokens = new.whole_words(stretch.tokens)
                ids = new.ids[tokens.start : tokens.stop]
                added = {index for index in ids if index >= self.base.size}
                before = old.tokens_of(new.span("", tokens, 0))
                if (
                    before
                    and max(len(ids), len(before)) <= room
                    and any(seen[n] < SNIPPETS_PER_PIECE for n in added)
                ):
                    seen.update(added)
                    matches = [
                        min(bisect_right(old.ends, new.starts[n]), before[-1]) - before.start for n in tokens
                    ]
                    yield Snippet(ids, old.ids[before.start : before.stop], matches, len(ids) + 2)
