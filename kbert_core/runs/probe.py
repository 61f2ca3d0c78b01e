"""The same blank, filled in by a model before and after its pre-training."""

import re
from pathlib import Path

from annotations.errors import UserError
from kbert_core.runs.folder import Run

BLANK = "___"
GUESSES = 6
Guesses = list[tuple[str, float]]


def fill_blank(run: Run, text: str) -> tuple[Guesses, Guesses]:
    """The likeliest pieces, before and after. A model with no masked-language head gives none."""
    sides = re.split(r"_{2,}|\[MASK\]", text)
    if len(sides) != 2:
        raise UserError(f"Write exactly one blank, as {BLANK}.")
    return _guess(run, run.starting_model(), *sides), _guess(run, run.model, *sides)


def _guess(run: Run, folder: Path, before: str, after: str) -> Guesses:
    import torch

    from kbert_core.engine.encoder import Encoder
    from kbert_core.engine.pretrained import load_pretrained
    from kbert_core.tasks.base import Parts
    from kbert_core.tasks.pretraining import LanguageModel
    from kbert_core.vocab.tokenizer import load_tokenizer

    network, untrained = load_pretrained(folder, LanguageModel.auto_class)
    if untrained:
        return []
    parts = Parts(
        Encoder(network), load_tokenizer(folder, lowercase=run.spec.options.lowercase), run.spec.task
    )
    with torch.no_grad():
        return (
            LanguageModel.create(parts, [], run.spec.options, folder)
            .eval()
            .guess_blank(before, after, GUESSES)
        )
