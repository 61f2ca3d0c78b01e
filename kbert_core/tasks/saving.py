"""A trained model as a folder: the encoder and tokenizer in the transformers format, and our head."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import safetensors.numpy
import safetensors.torch
import torch

from annotations.errors import UserError
from kbert_core.engine.devices import Device
from kbert_core.engine.encoder import Encoder
from kbert_core.engine.pretrained import load_pretrained
from kbert_core.tasks.answers import AnswerModel
from kbert_core.tasks.base import Parts, TaskModel
from kbert_core.tasks.classes import ClassModel
from kbert_core.tasks.entities import EntityModel
from kbert_core.tasks.model_info import ModelInfo, Step
from kbert_core.tasks.options import Kind
from kbert_core.tasks.pretraining import LanguageModel
from kbert_core.tasks.relations import RelationModel
from kbert_core.vocab.tokenizer import load_tokenizer

if TYPE_CHECKING:
    from kbert_core.tasks.tfidf import TfidfModel

HEAD_FILE = "head.safetensors"
MODELS: dict[Kind, type[TaskModel[Any, Any]]] = {
    "answers": AnswerModel,
    "entities": EntityModel,
    "relations": RelationModel,
    "classes": ClassModel,
    "codes": ClassModel,
    "pretraining": LanguageModel,
}


def save_model(
    model: "TaskModel[Any, Any] | TfidfModel", kind: Kind, lineage: list[Step], folder: Path
) -> None:
    folder.mkdir(exist_ok=True)
    if isinstance(model, TaskModel):
        model.encoder.model.save_pretrained(folder)
        model.parts.tokenizer.save(folder)
        head = {
            name: weight for name, weight in model.state_dict().items() if not name.startswith("encoder.")
        }
        safetensors.torch.save_file(head, folder / HEAD_FILE)
    else:
        safetensors.numpy.save_file(model.arrays, folder / HEAD_FILE)
    info = ModelInfo(
        kind=kind, task=model.task, settings=model.settings, threshold=model.threshold, lineage=lineage
    )
    info.write(folder)


def load_model(folder: Path, device: Device) -> "TaskModel[Any, Any] | TfidfModel":
    info = ModelInfo.read(folder)
    try:
        arrays = safetensors.numpy.load_file(folder / HEAD_FILE)
    except (OSError, safetensors.SafetensorError) as error:
        raise UserError(f"The model in {folder} is damaged: its {HEAD_FILE} cannot be read.") from error
    if info.settings.get("method") == "tfidf":
        from kbert_core.tasks.tfidf import TfidfModel

        return TfidfModel(info.task, info.settings, arrays, info.threshold)
    encoder = Encoder(load_pretrained(folder, MODELS[info.kind].auto_class)[0])
    model = MODELS[info.kind](Parts(encoder, load_tokenizer(folder), info.task), info.settings)
    head = {name: torch.from_numpy(array) for name, array in arrays.items()}
    model.load_state_dict(encoder.state_dict(prefix="encoder.") | head)
    model.threshold = info.threshold
    model.place(device)
    return model
