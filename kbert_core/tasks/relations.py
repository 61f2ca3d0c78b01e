"""Relations: each candidate pair is read with markers around its two entities."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from annotations.errors import UserError
from annotations.records import Annotation, Relation
from kbert_core.tasks.base import Parts, TaskModel, thin_negatives
from kbert_core.tasks.options import Options
from kbert_core.tasks.passages import Passage
from kbert_core.tasks.relation_pairs import MARKERS, Mentioned, Pair, Scene

WINDOW = 128
UNRELATED_PER_RELATED = 2
# Training sees this share of pairs without their names, so that it learns from the sentence and not by heart.
NAMELESS_SHARE = 0.5
# Candidates of a kind that holds less than this share of the training relations are not worth reading.
NEGLIGIBLE_SHARE = 0.02
ENOUGH_TO_TELL = 100


class RelationModel(TaskModel[Pair, tuple[Pair, list[float]]]):
    epoch_budget = 120
    epoch_range = (3, 20)

    def __init__(self, parts: Parts, settings: dict[str, Any]) -> None:
        super().__init__(parts, settings)
        self.names: list[str] = list(settings["pairs"])
        self.allowed = {name: {tuple(pair) for pair in pairs} for name, pairs in settings["pairs"].items()}
        self.joinable = set().union(*self.allowed.values())
        first_type = parts.tokenizer.size + len(MARKERS)
        self.type_ids = {name: first_type + n for n, name in enumerate(settings["types"])}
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
        types = [label.name for label in parts.task.labels]
        settings = {
            "types": types,
            "pairs": {name: sorted(pairs[name]) for name in sorted({name for name, _, _ in links})},
            "sentence_gap": int(not negligible(apart))
            if options.sentence_gap is None
            else options.sentence_gap,
            "head_first": negligible(sum(head.span.start > tail.span.start for _, head, tail in links)),
            "window": parts.window(options, WINDOW),
        }
        _add_tokens(parts, types)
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
        scene, window = Scene(passage, entities.spans, self.type_ids), self.settings["window"]
        room = self.parts.room(window)
        return [
            scene.pair(
                head, tail, window=window, room=room, target=targets.get((head.span.id, tail.span.id), 0)
            )
            for head, tail in self._candidates(scene.mentions)
        ]

    def sample(self, examples: Sequence[Pair], shuffler: random.Random) -> Sequence[Pair]:
        # One long list has thousands of unrelated pairs, all alike, which would fill an even draw.
        kept = thin_negatives(
            examples,
            lambda pair: pair.target > 0,
            shuffler,
            ratio=UNRELATED_PER_RELATED,
            weight=lambda pair: 1 / pair.crowd,
        )
        return [pair.nameless() if shuffler.random() < NAMELESS_SHARE else pair for pair in kept]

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

    def _logits(self, pairs: Sequence[Pair]) -> Tensor:
        first_marker = self.parts.tokenizer.size
        frames = [self.parts.tokenizer.frame(pair.marked(first_marker)) for pair in pairs]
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


def _add_tokens(parts: Parts, types: Sequence[str]) -> None:
    """The markers, then a token for each entity type, take the ids after the tokenizer's."""
    model, size = parts.encoder.model, parts.tokenizer.size
    seeds = parts.tokenizer.encode([*MARKERS, *(name.replace("_", " ").lower() for name in types)])
    model.resize_token_embeddings(max(size + len(seeds), model.config.vocab_size), mean_resizing=False)
    with torch.no_grad():
        table = model.get_input_embeddings().weight
        for n, tokens in enumerate(seeds):
            table[size + n] = table[tokens.ids or seeds[0].ids].mean(0)


def _gold_links(passage: Passage, task: str) -> list[tuple[str, Mentioned, Mentioned]]:
    gold = passage.report.gold(task)
    by_id = {mention.span.id: mention for mention in Scene(passage, gold.spans if gold else [], {}).mentions}
    links = gold.relations if gold else []
    return [
        (link.label, by_id[link.head], by_id[link.tail])
        for link in links
        if {link.head, link.tail} <= by_id.keys()
    ]
