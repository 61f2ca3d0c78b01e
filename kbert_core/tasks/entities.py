"""Entities: a BIO tag on each word's first piece."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from annotations.errors import UserError
from annotations.records import Annotation, Span
from kbert_core.tasks.base import Parts, TaskModel
from kbert_core.tasks.options import Options
from kbert_core.tasks.passages import Passage, Stretch, numbered, stretches
from kbert_core.tasks.values import Mention, ValueHead

OUTSIDE, IGNORED = 0, -100
OVERLAP_TOKENS = 96
# An entity up to this long is never cut by a window's edge.
REACH_TOKENS = 32


@dataclass(frozen=True)
class Tagging:
    passage: Passage
    stretch: Stretch
    size: int
    # For each of the passage's tokens. Type n begins with tag 2n + 1 and goes on with 2n + 2.
    tags: list[int] = field(default_factory=list)
    gold: list[tuple[Span, range]] = field(default_factory=list)


class EntityModel(TaskModel[Tagging, list[Span]]):
    epoch_range = (4, 25)
    thresholds = (0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)

    def __init__(self, parts: Parts, settings: dict[str, Any]) -> None:
        super().__init__(parts, settings)
        self.types: list[str] = settings["types"]
        self.tagger = nn.Linear(parts.encoder.width, 2 * len(self.types) + 1)
        self.values = ValueHead(parts.encoder.width, parts.task.labels)

    @classmethod
    def create(cls, parts: Parts, train: Sequence[Passage], options: Options, checkpoint: Path) -> Self:
        golds = [(passage, gold) for passage in train if (gold := passage.report.gold(parts.task.name))]
        types = sorted({span.label for _, gold in golds for span in gold.spans})
        if not types:
            raise UserError("No training report has an entity. Label some first.")
        model = cls(parts, {"types": types, "window": parts.window(options)})
        total = sum(len(gold.spans) for _, gold in golds)
        if lost := total - sum(len(expressible(passage, gold.spans)) for passage, gold in golds):
            model.notes.append(
                f"{lost:,} of {total:,} training spans cannot be tagged word by word: they are nested, "
                "discontinuous, hidden or part of a word. Such spans count as misses in every score."
            )
        return model

    def examples(self, passage: Passage, gold: Annotation | None) -> list[Tagging]:
        kept = expressible(passage, gold.spans) if gold else []
        tags = [OUTSIDE] * len(passage.ids)
        for span in gold.spans if gold else ():
            # The words of a span that cannot be tagged are not evidence of "no entity" either.
            for start, end in span.fragments or [(span.start, span.end)]:
                for token in passage.tokens_of(replace(span, start=start, end=end)):
                    tags[token] = IGNORED
        for span, tokens in kept:
            begin = 2 * self.types.index(span.label) + 1
            tags[tokens.start : tokens.stop] = [begin] + [begin + 1] * (len(tokens) - 1)
        tags = [tag if first else IGNORED for tag, first in zip(tags, passage.word_edges, strict=False)]
        window = self.settings["window"]
        room = self.parts.room(window)
        return [
            Tagging(passage, stretch, len(stretch.tokens) + window - room, tags, kept)
            for stretch in stretches(len(passage.ids), room, overlap=OVERLAP_TOKENS, reach=REACH_TOKENS)
        ]

    def loss(self, examples: Sequence[Tagging]) -> Tensor:
        states, shifts = self._encode(examples)
        targets = [IGNORED] * len(states)
        mentions = []
        for example, shift in zip(examples, shifts, strict=True):
            seen = example.stretch.tokens
            targets[seen.start + shift : seen.stop + shift] = example.tags[seen.start : seen.stop]
            mentions += [
                (Mention.of(span, tokens, shift), span.value)
                for span, tokens in example.gold
                if tokens[0] in seen and tokens[-1] in seen
            ]
        tagging = F.cross_entropy(self.tagger(states), self.tensor(targets), reduction="sum")
        return tagging + self.values.loss(states, mentions)

    def read(self, examples: Sequence[Tagging]) -> list[list[Span]]:
        states, shifts = self._encode(examples)
        log_odds = self.tagger(states).log_softmax(-1).cpu().numpy()
        found: list[list[Span]] = [[] for _ in examples]
        mentions = []
        for spans, example, shift in zip(found, examples, shifts, strict=True):
            passage, seen = example.passage, example.stretch.tokens
            words = [token for token in seen if passage.word_edges[token]]
            rows = log_odds[[token + shift for token in words]]
            for tag, first, stop, score in _entities(rows):
                tokens = range(words[first], words[stop] if stop < len(words) else seen.stop)
                if tokens.start in example.stretch.owned:
                    spans.append(passage.span(self.types[tag // 2], tokens, score))
                    mentions.append(Mention.of(spans[-1], tokens, shift))
        every = (span for spans in found for span in spans)
        for span, (value, _) in zip(every, self.values.pick(states, mentions), strict=True):
            span.value = value
        return found

    def decode(self, passage: Passage, outputs: Sequence[list[Span]]) -> Annotation:
        spans: list[Span] = []
        for span in (span for output in outputs for span in output):
            if (
                (span.score or 0) >= self.threshold
                and span.text
                and (not spans or spans[-1].end <= span.start)
            ):
                spans.append(span)
        return numbered(Annotation(task=self.task.name, status="suggested", spans=spans))

    def _encode(self, examples: Sequence[Tagging]) -> tuple[Tensor, list[int]]:
        """The states, and for each example what to add to a token's number to get its row."""
        frames = [self.parts.frame(example.passage, example.stretch.tokens) for example in examples]
        encoded = self.encoder(frames)
        places = zip(encoded.pack.starts, frames, examples, strict=True)
        return encoded.states, [start + frame.start - e.stretch.tokens.start for start, frame, e in places]


def expressible(passage: Passage, spans: Sequence[Span]) -> list[tuple[Span, range]]:
    """The spans that tags can express. Of two that overlap, the longer wins, then the earlier."""
    kept, taken = [], set[int]()
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
        tokens = passage.tokens_of(span)
        if not tokens or span.fragments or not taken.isdisjoint(tokens):
            continue
        exact = (passage.starts[tokens[0]], passage.ends[tokens[-1]]) == (span.start, span.end)
        if exact and passage.word_edges[tokens.start] and passage.word_edges[tokens.stop]:
            kept.append((span, tokens))
            taken.update(tokens)
    return kept


def best_tags(log_odds: NDArray[np.float32]) -> list[int]:
    """The likeliest sequence in which a tag that goes on always follows one of its own type (Viterbi)."""
    words, tags = log_odds.shape
    going_on = np.arange(2, tags, 2)
    total = np.where(np.isin(np.arange(tags), going_on), -np.inf, 0)
    came_from = np.zeros((words, tags), dtype=np.int64)
    for word in range(words):
        came_from[word] = total.argmax()
        came_from[word, going_on] = going_on - (total[going_on - 1] > total[going_on])
        total = total[came_from[word]] + log_odds[word]
        if word == 0:
            total[going_on] = -np.inf
    path = [int(total.argmax())]
    for word in range(words - 1, 0, -1):
        path.append(int(came_from[word, path[-1]]))
    return path[::-1] if words else []


def _entities(log_odds: NDArray[np.float32]) -> list[tuple[int, int, int, float]]:
    """Each entity's first tag and word, the word after it, and its least certain word's probability."""
    tags = best_tags(log_odds)
    certainty = np.exp(log_odds[np.arange(len(tags)), tags])
    borders = [word for word, tag in enumerate(tags) if tag == OUTSIDE or tag % 2] + [len(tags)]
    return [
        (tags[first], first, stop, float(certainty[first:stop].min()))
        for first, stop in pairwise(borders)
        if tags[first] != OUTSIDE
    ]
