"""The peer: stock transformers models under `transformers.Trainer`, and their predictions as our records."""

import math
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, groupby
from pathlib import Path
from typing import Any

import numpy as np
import transformers

from annotations.records import Annotation, Relation, Report, Span, Task
from annotations.views import find_sentences, visible_text
from kbert_core.engine.devices import choose_device
from kbert_core.tasks.class_choice import choose_classes, is_multi_label

Row = dict[str, Any]
IGNORED = -100
MARKERS = ["[S1]", "[E1]", "[S2]", "[E2]"]
# Sentences with more hold over half of DDI's training pairs, and only a tenth of its relations.
MOST_TRAINING_ENTITIES = 15


def make_trainer(model: Any, rows: list[Row], collate: Any, *, tuned: bool = True, **settings: Any) -> Any:
    """`tuned` is bf16 where the hardware has it, batches grouped by length, and fused AdamW."""
    speed = {
        "bf16": choose_device().precision == "bf16",
        "train_sampling_strategy": "group_by_length",
        "optim": "adamw_torch_fused",
    }
    arguments = transformers.TrainingArguments(
        output_dir=tempfile.gettempdir(),
        use_cpu=choose_device().kind == "cpu",
        save_strategy="no",
        logging_strategy="no",
        disable_tqdm=True,
        **(speed if tuned else {}) | settings,
    )
    trainer = transformers.Trainer(model, arguments, train_dataset=rows, data_collator=collate)
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer


@dataclass
class Baseline:
    """Trains on the same reports as one of our runs, with the epochs, rate and step in `settings`."""

    checkpoint: Path
    task: Task
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(self.checkpoint)
        self.names = [label.name for label in self.task.labels]

    def entities(self, train: Sequence[Report]) -> Callable[[Sequence[Report]], list[Annotation]]:
        """BIO tags on first pieces, over windows that do not overlap."""
        rows = [row for report in train for row, _ in self._tagged(report)]
        model = self._load("AutoModelForTokenClassification", num_labels=2 * len(self.names) + 1)
        logits_of = self._fit(model, rows, transformers.DataCollatorForTokenClassification(self.tokenizer))

        def predict(reports: Sequence[Report]) -> list[Annotation]:
            windows = [
                (n, row, words) for n, report in enumerate(reports) for row, words in self._tagged(report)
            ]
            made = [Annotation() for _ in reports]
            for (n, _, words), logits in zip(windows, logits_of([row for _, row, _ in windows]), strict=True):
                previous = 0
                for token, start, end in words:
                    tag = int(logits[token].argmax())
                    if tag and tag % 2 == 0 and previous in (tag - 1, tag):
                        made[n].spans[-1].end = end
                    elif tag:
                        made[n].spans.append(Span(label=self.names[(tag - 1) // 2], start=start, end=end))
                    previous = tag
            return made

        return predict

    def classes(self, train: Sequence[Report]) -> Callable[[Sequence[Report]], list[Annotation]]:
        """A head on [CLS], with each report cut at 512 tokens. The caller may choose another threshold."""
        multi = is_multi_label(self.task)

        def row(report: Report) -> Row:
            gold = self._gold(report).classes
            target = [float(name in gold) for name in self.names] if multi else self.names.index(gold[0])
            return {
                **self.tokenizer(visible_text(report.text, self.task), truncation=True, max_length=512),
                "labels": target,
            }

        problem = "multi_label_classification" if multi else "single_label_classification"
        model = self._load(
            "AutoModelForSequenceClassification", num_labels=len(self.names), problem_type=problem
        )
        logits_of = self._fit(
            model, list(map(row, train)), transformers.DataCollatorWithPadding(self.tokenizer)
        )

        def predict(reports: Sequence[Report]) -> list[Annotation]:
            scores = 1 / (1 + np.exp(-logits_of(list(map(row, reports)))))
            return [
                choose_classes(self.task, dict(zip(self.names, some, strict=True)), 0.5)
                for some in scores.tolist()
            ]

        return predict

    def relations(self, train: Sequence[Report]) -> Callable[[Sequence[Report]], list[Annotation]]:
        """Each pair in a sentence, in reading order, with markers around its entities and a head on [CLS]."""
        names = ["", *(label.name for label in self.task.relation_types)]
        self.tokenizer.add_tokens(MARKERS, special_tokens=True)
        model = self._load("AutoModelForSequenceClassification", num_labels=len(names))
        model.resize_token_embeddings(len(self.tokenizer), mean_resizing=False)
        rows = [row for report in train for row, _, _ in self._pairs(report, names, MOST_TRAINING_ENTITIES)]
        logits_of = self._fit(model, rows, transformers.DataCollatorWithPadding(self.tokenizer))

        def predict(reports: Sequence[Report]) -> list[Annotation]:
            pairs = [(n, *pair) for n, report in enumerate(reports) for pair in self._pairs(report, names)]
            made = [replace(self._gold(report), relations=[]) for report in reports]
            for (n, _, head, tail), best in zip(
                pairs, logits_of([p[1] for p in pairs]).argmax(-1), strict=True
            ):
                if best:
                    made[n].relations.append(Relation(head=head, tail=tail, label=names[best]))
            return made

        return predict

    def _pairs(self, report: Report, names: list[str], most: float = math.inf) -> list[tuple[Row, str, str]]:
        gold, pairs = self._gold(report), []
        targets = {(link.head, link.tail): names.index(link.label) for link in gold.relations}
        for start, end in find_sentences(report.text):
            inside = sorted(
                (span for span in gold.spans if start <= span.start < end), key=lambda span: span.start
            )
            for head, tail in combinations(inside, 2) if len(inside) <= most else ():
                text = report.text[start : max(end, head.end, tail.end)]
                places = zip((head.start, head.end, tail.start, tail.end), MARKERS, strict=True)
                for place, marker in sorted(places, reverse=True):
                    text = f"{text[: place - start]} {marker} {text[place - start :]}"
                row = {
                    **self.tokenizer(text, truncation=True, max_length=128),
                    "labels": targets.get((head.id, tail.id), 0),
                }
                pairs.append((row, head.id, tail.id))
        return pairs

    def _tagged(self, report: Report) -> list[tuple[Row, list[tuple[int, int, int]]]]:
        """For each window, its row, and each word's first token, start and end."""
        windows = []
        encoded = self.tokenizer(report.text, truncation=True, max_length=512, return_overflowing_tokens=True)
        for window in encoded.encodings:
            tags, words = [IGNORED] * len(window.ids), []
            for word, grouped in groupby(range(len(tags)), key=window.word_ids.__getitem__):
                if word is not None:
                    tokens = list(grouped)
                    start = window.offsets[tokens[0]][0]
                    span = next((s for s in self._gold(report).spans if s.start <= start < s.end), None)
                    tags[tokens[0]] = (
                        2 * self.names.index(span.label) + 1 + (start > span.start) if span else 0
                    )
                    words.append((tokens[0], start, window.offsets[tokens[-1]][1]))
            windows.append(({"input_ids": window.ids, "labels": tags}, words))
        return windows

    def _gold(self, report: Report) -> Annotation:
        return report.gold(self.task.name) or Annotation()

    def _load(self, auto_class: str, **settings: Any) -> Any:
        transformers.set_seed(0)
        # On a CPU this trains long texts three times as fast as the defaults.
        settings |= {"attn_implementation": "eager", "attention_probs_dropout_prob": 0}
        return getattr(transformers, auto_class).from_pretrained(self.checkpoint, **settings)

    def _fit(self, model: Any, rows: list[Row], collate: Any) -> Callable[[list[Row]], Any]:
        length = sum(len(row["input_ids"]) for row in rows) / len(rows)
        trainer = make_trainer(
            model,
            rows,
            collate,
            num_train_epochs=self.settings["epochs"],
            learning_rate=self.settings["learning_rate"],
            per_device_train_batch_size=max(round(self.settings["tokens_per_step"] / length), 1),
            warmup_steps=0.1,
            weight_decay=0.01,
        )
        trainer.train()
        # Prediction would otherwise be grouped by length too, and come back in another order.
        trainer.args.train_sampling_strategy = "random"
        return lambda some: trainer.predict(some).predictions
