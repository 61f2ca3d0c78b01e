"""A vocabulary on disk: a folder that holds a whole tokenizer and says how it was made."""

import json
import re
import tempfile
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path
from typing import Literal

from annotations.errors import UserError
from kbert_core.vocab.tokenizer import TextTokenizer, load_tokenizer

Kind = Literal["keywords", "corpus", "k-tokeniser"]
Init = Literal["mean", "random", "distilled"]

FORMAT_VERSION = 1
INFO_FILE = "vocabulary.json"
# The name is a folder's, on any system.
_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))\w([\w .+-]{0,58}\w)?", re.IGNORECASE)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True, kw_only=True, slots=True)
class VocabularyInfo:
    name: str
    kind: Kind
    base: str
    init: Init
    # The new pieces have the last `added` ids.
    added: int
    # True when the pieces come from the user's reports, and should be read before the model is shared.
    from_reports: bool = False
    # How many of those reports had no split yet, and so may since have become test reports.
    unsplit_reports: int = 0
    created: str = field(default_factory=now)
    version: int = FORMAT_VERSION


def read_vocabulary(folder: Path) -> VocabularyInfo:
    try:
        data = json.loads((folder / INFO_FILE).read_bytes())
        if data["version"] > FORMAT_VERSION:
            raise UserError(f"The vocabulary {folder.name!r} needs a newer release of KBERT Studio.")
        known = {member.name for member in fields(VocabularyInfo)}
        return VocabularyInfo(**{key: value for key, value in data.items() if key in known})
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{folder} is not a vocabulary: its {INFO_FILE} is missing or damaged.") from error


def list_vocabularies(parent: Path) -> list[VocabularyInfo]:
    """The readable vocabularies, oldest first. One damaged folder does not hide the others."""
    found = []
    for file in parent.glob(f"*/{INFO_FILE}"):
        try:
            # A copied or renamed folder goes by its new name.
            found.append(replace(read_vocabulary(file.parent), name=file.parent.name))
        except UserError:
            continue
    return sorted(found, key=lambda info: (info.created, info.name))


def has_vocabulary(parent: Path, name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and (parent / name / INFO_FILE).is_file()


def vocabulary_folder(parent: Path, name: str) -> Path:
    if not has_vocabulary(parent, name):
        names = ", ".join(info.name for info in list_vocabularies(parent)) or "none"
        raise UserError(f"There is no vocabulary named {name!r}. This project has: {names}.")
    return parent / name


def fits(vocabulary: Path, model: Path) -> bool:
    """Whether the vocabulary was built on this model's tokenizer, or the model has it already."""
    return load_tokenizer(vocabulary).extends(load_tokenizer(model))


def check_new_name(parent: Path, name: str) -> None:
    if not _NAME.fullmatch(name):
        raise UserError("A vocabulary's name takes up to 60 letters, digits, spaces, dots and hyphens.")
    if name.casefold() in _taken_names(parent):
        raise UserError(f"There is already a vocabulary named {name!r}. Choose another name.")


def free_name(parent: Path, stem: str) -> str:
    taken = _taken_names(parent)
    names = chain([stem], (f"{stem} {copy}" for copy in count(2)))
    return next(name for name in names if name.casefold() not in taken)


def _taken_names(parent: Path) -> set[str]:
    # Some file systems ignore case.
    return {path.name.casefold() for path in parent.glob("*")}


def write_vocabulary(parent: Path, info: VocabularyInfo, tokenizer: TextTokenizer) -> Path:
    """Write the folder whole or not at all, and never over another."""
    check_new_name(parent, info.name)
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, prefix=".") as scratch:
        draft = Path(scratch) / info.name
        tokenizer.save(draft)
        (draft / INFO_FILE).write_text(json.dumps(asdict(info), indent=2), encoding="utf-8")
        try:
            return draft.rename(parent / info.name)
        except OSError:
            check_new_name(parent, info.name)  # Someone else may have just taken the name.
            raise


def delete_vocabulary(parent: Path, name: str) -> None:
    """Runs keep their own copies, so none is affected."""
    folder = vocabulary_folder(parent, name)
    with tempfile.TemporaryDirectory(dir=parent, prefix=".") as scratch:
        folder.rename(Path(scratch) / name)
