"""Relations: each candidate pair is read with markers around its two entities."""

import random
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from annotations.errors import UserError
from annotations.records import Annotation, Relation, Span
from annotations.views import find_sentences
from kbert_core.tasks.base import Parts, TaskModel, thin_negatives
from kbert_core.tasks.options import Options
from kbert_core.tasks.passages import Passage

# [S1] [E1] [S2] [E2] take the ids after the tokenizer's, and start as these marks.
MARKERS = ("[", "]", "{", "}")
WINDOW = 128
UNRELATED_PER_RELATED = 2
# Candidates of a kind that holds less than this share of the training relations are not worth reading.
NEGLIGIBLE_SHARE = 0.02
ENOUGH_TO_TELL = 100


@dataclass(frozen=True)
class Mentioned:
    span: Span
    tokens: range
    sentence: int


@dataclass(frozen=True)
class Pair:
    passage: Passage
    head: Mentioned
    tail: Mentioned
    # The tokens to read, in one piece or, if the entities are too far apart, two.
    context: list[range]
    size: int
    # 0 for unrelated, else one more than the relation's place in the settings.
    target: int = 0


class RelationModel(TaskModel[Pair, tuple[Pair, list[float]]]):
    epoch_budget = 120
    epoch_range = (3, 20)

    def __init__(self, parts: Parts, settings: dict[str, Any]) -> None:
        super().__init__(parts, settings)
        self.names: list[str] = list(settings["pairs"])
        self.allowed = {name: {tuple(pair) for pair in pairs} for name, pairs in settings["pairs"].items()}
        self.joinable = set().union(*self.allowed.values())
        self.classifier = nn.Linear((1 + len(MARKERS)) * parts.encoder.width, 1 + len(self.names))

    @classmethod
    def create(cls, parts: Parts, train: Sequence[Passage], options: Options, checkpoint: Path) -> Self:
        links = [link for passage in train for link in _gold_links(passage, parts.task.name)]
        if not links:
            raise UserError("No training report has a relation. Label some first.")
        pairs = {label.name: set(label.pairs) for label in parts.task.relation_types}
        for name, head, tail in links:
            pairs[name].add((head.span.label, tail.span.label))

        def negligible(count: int) -> bool:
            return len(links) >= ENOUGH_TO_TELL and count < NEGLIGIBLE_SHARE * len(links)

        apart = sum(head.sentence != tail.sentence for _, head, tail in links)
        settings = {
            "pairs": {name: sorted(pairs[name]) for name in sorted({name for name, _, _ in links})},
            "sentence_gap": int(not negligible(apart))
            if options.sentence_gap is None
            else options.sentence_gap,
            "head_first": negligible(sum(head.span.start > tail.span.start for _, head, tail in links)),
            "window": parts.window(options, WINDOW),
        }
        _add_markers(parts)
        model = cls(parts, settings)
        if missed := sum(not model._is_candidate(head, tail) for _, head, tail in links):
            model.notes.append(
                f"{missed:,} of {len(links):,} training relations join entities that are too far apart, "
                "or in an unusual order, to be read. Such relations count as misses in every score."
            )
        return model

    def examples(self, passage: Passage, gold: Annotation | None) -> list[Pair]:
        entities = gold or passage.report.latest(self.task.name)
        if entities is None:
            return []
        targets = (
            {
                (link.head, link.tail): self.names.index(link.label) + 1
                for link in gold.relations
                if link.label in self.names
            }
            if gold
            else {}
        )
        sentences = _sentence_tokens(passage)
        return [
            self._pair(passage, head, tail, sentences, targets.get((head.span.id, tail.span.id), 0))
            for head, tail in self._candidates(_mentions(passage, entities.spans))
        ]

    def sample(self, examples: Sequence[Pair], shuffler: random.Random) -> Sequence[Pair]:
        return thin_negatives(examples, lambda pair: pair.target > 0, shuffler, ratio=UNRELATED_PER_RELATED)

    def loss(self, examples: Sequence[Pair]) -> Tensor:
        targets = self.tensor([pair.target for pair in examples])
        return F.cross_entropy(self._logits(examples), targets, reduction="sum")

    def read(self, examples: Sequence[Pair]) -> list[tuple[Pair, list[float]]]:
        return list(zip(examples, self._logits(examples).softmax(-1).tolist(), strict=True))

    def decode(self, passage: Passage, outputs: Sequence[tuple[Pair, list[float]]]) -> Annotation:
        entities = passage.report.latest(self.task.name)
        annotation = Annotation(task=self.task.name, status="suggested")
        annotation.spans = [replace(span) for span in entities.spans] if entities else []
        for pair, (unrelated, *odds) in outputs:
            if 1 - unrelated >= self.threshold:
                name = self.names[odds.index(max(odds))]
                annotation.relations.append(
                    Relation(head=pair.head.span.id, tail=pair.tail.span.id, label=name)
                )
        return annotation

    def _candidates(self, mentions: list[Mentioned]) -> Iterator[tuple[Mentioned, Mentioned]]:
        for n, first in enumerate(mentions):
            for later in range(n + 1, len(mentions)):
                second = mentions[later]
                if second.sentence - first.sentence > self.settings["sentence_gap"]:
                    break
                yield from (pair for pair in ((first, second), (second, first)) if self._is_candidate(*pair))

    def _is_candidate(self, head: Mentioned, tail: Mentioned) -> bool:
        return (
            (head.span.label, tail.span.label) in self.joinable
            and abs(head.sentence - tail.sentence) <= self.settings["sentence_gap"]
            and (head.span.start <= tail.span.start or not self.settings["head_first"])
        )

    def _pair(
        self, passage: Passage, head: Mentioned, tail: Mentioned, sentences: list[range], target: int
    ) -> Pair:
        window = self.settings["window"]
        room = self.parts.room(window) - len(MARKERS)
        low, high = min(head.tokens.start, tail.tokens.start), max(head.tokens.stop, tail.tokens.stop)
        start = min(sentences[min(head.sentence, tail.sentence)].start, low)
        stop = max(sentences[max(head.sentence, tail.sentence)].stop, high)
        if high - low <= room // 2 or stop - start <= room:
            start = max(start, min(low - (room - (high - low)) // 2, stop - room))
            context = [range(start, min(stop, start + room))]
        else:
            # A long list: keep what surrounds each end, and drop the middle.
            start, stop = max(start, low - room // 4), min(stop, high + room // 4)
            middle = min(start + room // 2, stop)
            context = [range(start, middle), range(max(middle, stop - room // 2), stop)]
        return Pair(passage, head, tail, context, sum(map(len, context)) + window - room, target)

    def _logits(self, pairs: Sequence[Pair]) -> Tensor:
        first_marker = self.parts.tokenizer.size
        frames = [self.parts.tokenizer.frame(_marked(pair, first_marker)) for pair in pairs]
        encoded = self.encoder(frames)
        rows = [
            [start, *(start + frame.ids.index(first_marker + n) for n in range(len(MARKERS)))]
            for start, frame in zip(encoded.pack.starts, frames, strict=True)
        ]
        barred = [
            [
                False,
                *(
                    (pair.head.span.label, pair.tail.span.label) not in self.allowed[name]
                    for name in self.names
                ),
            ]
            for pair in pairs
        ]
        logits: Tensor = self.classifier(encoded.states[self.tensor(rows)].flatten(1))
        return logits.masked_fill(self.tensor(barred, torch.bool), -torch.inf)


def _marked(pair: Pair, first_marker: int) -> list[int]:
    """The context's tokens, with each marker just before or after its entity."""
    head, tail = pair.head.tokens, pair.tail.tokens
    places = (head.start - 0.2, head[-1] + 0.2, tail.start - 0.1, tail[-1] + 0.1)
    items = [(float(token), pair.passage.ids[token]) for piece in pair.context for token in piece]
    return [
        index for _, index in sorted(items + [(place, first_marker + n) for n, place in enumerate(places)])
    ]


def _add_markers(parts: Parts) -> None:
    model, size = parts.encoder.model, parts.tokenizer.size
    model.resize_token_embeddings(max(size + len(MARKERS), model.config.vocab_size), mean_resizing=False)
    with torch.no_grad():
        table = model.get_input_embeddings().weight
        for n, tokens in enumerate(parts.tokenizer.encode(MARKERS)):
            table[size + n] = table[tokens.ids].mean(0)


def _sentence_tokens(passage: Passage) -> list[range]:
    return [passage.tokens_of(Span(label="", start=s, end=e)) for s, e in find_sentences(passage.report.text)]


def _mentions(passage: Passage, spans: Sequence[Span]) -> list[Mentioned]:
    starts = [start for start, _ in find_sentences(passage.report.text)]
    return [
        Mentioned(span, tokens, bisect_right(starts, span.start) - 1)
        for span in sorted(spans, key=lambda span: (span.start, span.end))
        if (tokens := passage.tokens_of(span))
    ]


def _gold_links(passage: Passage, task: str) -> list[tuple[str, Mentioned, Mentioned]]:
    gold = passage.report.gold(task)
    by_id = {mention.span.id: mention for mention in _mentions(passage, gold.spans if gold else [])}
    links = gold.relations if gold else []
    return [
        (link.label, by_id[link.head], by_id[link.tail])
        for link in links
        if {link.head, link.tail} <= by_id.keys()
    ]
