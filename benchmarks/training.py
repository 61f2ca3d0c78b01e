"""Training speed beside a tuned `transformers.Trainer`: `python -m benchmarks.training`.

Both train every weight of one model as a tagger, with dropout and clipping, on the same random tokens and
with the same mean number of tokens in a step. They take turns, and the median round counts.
"""

import argparse
import json
import math
import random
import statistics
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor, nn

from benchmarks.plain_trainer import make_trainer
from kbert_core.engine.devices import choose_device
from kbert_core.engine.encoder import Encoder
from kbert_core.engine.loop import Loop, Stage

# The mean length, and the texts in a step.
SHAPES = {"reports": (260, 8), "sentences": (38, 32)}
TAGS = 5
WARMING_STEPS = 2
# The Trainer sorts this many batches at a time.
GROUPED_BATCHES = 50
# The shape of bert-base-cased. Its speed does not depend on its weights, so nothing is downloaded.
CONFIG = {"vocab_size": 28996, "num_labels": TAGS}


@dataclass(frozen=True)
class Text:
    ids: list[int]
    type_ids: list[int]
    size: int


@dataclass
class Clock:
    """Real tokens a second, once warm. It is also our loop's monitor."""

    marks: list[tuple[float, int]] = field(default_factory=list)

    def tick(self, tokens: int) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.marks.append((time.perf_counter(), tokens))

    @property
    def rate(self) -> float:
        return sum(tokens for _, tokens in self.marks[WARMING_STEPS:]) / (
            self.marks[-1][0] - self.marks[WARMING_STEPS - 1][0]
        )

    def should_stop(self) -> bool:
        return False

    def on_step(self, stage: str, fraction: float, loss: Tensor, tokens: int) -> None:
        self.tick(tokens)

    def on_score(self, stage: str, fraction: float, score: float) -> None:
        raise AssertionError("Nothing is scored here.")


def random_texts(mean: int, count: int, seed: int) -> list[Text]:
    chance = random.Random(seed)
    lengths = (
        min(max(round(chance.lognormvariate(math.log(mean) - 0.125, 0.5)), 8), 512) for _ in range(count)
    )
    return [Text(chance.choices(range(1000, 28000), k=n), [0] * n, n) for n in lengths]


def grouped_texts(mean: int, per_step: int, steps: int, seed: int) -> list[Text]:
    """Batches as tight as `group_by_length` makes on a large set. On a few steps' texts it hardly groups."""
    texts = sorted(random_texts(mean, per_step * GROUPED_BATCHES, seed), key=lambda text: text.size)
    chosen = [int((n + 0.5) * GROUPED_BATCHES / steps) * per_step for n in range(steps)]
    random.Random(seed).shuffle(chosen)
    return [text for start in chosen for text in texts[start : start + per_step]]


def time_ours(texts: list[Text], per_step: int) -> float:
    encoder = Encoder(transformers.BertModel(transformers.BertConfig(**CONFIG), add_pooling_layer=False))
    head = nn.Linear(encoder.width, TAGS)
    encoder.place(choose_device())
    model = nn.ModuleList([encoder, head]).to(encoder.device.name)

    def loss(some: Sequence[Text]) -> Tensor:
        encoded = encoder(some)
        return F.cross_entropy(head(encoded.states), encoded.pack.ids % TAGS, reduction="sum")

    stage = Stage(
        name="training",
        examples=lambda _: texts,
        loss=loss,
        rates=dict.fromkeys(model.parameters(), 5e-5),
        epochs=1,
        tokens_per_step=sum(text.size for text in texts) * per_step // len(texts),
    )
    clock = Clock()
    with tempfile.TemporaryDirectory() as folder:
        Loop(model, encoder, stage, folder=Path(folder), monitor=clock, seed=0).run()
    return clock.rate


def time_trainer(texts: list[Text], per_step: int, *, tuned: bool, attention: str) -> float:
    config = transformers.BertConfig(attn_implementation=attention, **CONFIG)
    model = transformers.BertForTokenClassification(config)
    clock, sizes = Clock(), []

    def collate(rows: list[dict[str, Any]]) -> dict[str, Tensor]:
        ids = nn.utils.rnn.pad_sequence([torch.tensor(row["input_ids"]) for row in rows], batch_first=True)
        sizes.append(int((ids > 0).sum()))
        return {
            "input_ids": ids,
            "attention_mask": (ids > 0).long(),
            "labels": (ids % TAGS).masked_fill(ids == 0, -100),
        }

    callback = transformers.TrainerCallback()
    callback.on_step_end = lambda *_, **__: clock.tick(sizes[len(clock.marks)])
    rows = [{"input_ids": text.ids} for text in texts]
    order = "sequential" if tuned else "random"
    settings = {"per_device_train_batch_size": per_step, "train_sampling_strategy": order}
    trainer = make_trainer(model, rows, collate, tuned=tuned, num_train_epochs=1, **settings)
    trainer.add_callback(callback)
    trainer.train()
    return clock.rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--untuned", action="store_true", help="Compare with the Trainer's defaults.")
    parser.add_argument("--attention", choices=["sdpa", "eager"], default="sdpa", help="The Trainer's.")
    given = parser.parse_args()
    results: dict[str, Any] = {"device": choose_device().describe()}
    for name, (mean, per_step) in SHAPES.items():
        rounds = []
        for seed in range(given.rounds):
            texts = grouped_texts(mean, per_step, given.steps, seed)
            peer = time_trainer(texts, per_step, tuned=not given.untuned, attention=given.attention)
            rounds.append((time_ours(texts, per_step), peer))
        ours, trainer = (round(statistics.median(column)) for column in zip(*rounds, strict=True))
        ratios = [round(one / other, 2) for one, other in rounds]
        results[name] = {
            "ours": ours,
            "trainer": trainer,
            "ratio": statistics.median(ratios),
            "rounds": ratios,
        }
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
