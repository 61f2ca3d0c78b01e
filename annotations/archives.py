"""The files inside folders and archives. Nothing is unpacked onto the disk."""

import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

from annotations import limits
from annotations.errors import UserError
from annotations.files import InputFile, check_size, open_zip, refusing_damage

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz")
_READABLE_PACKING = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


@dataclass(frozen=True)
class Collection:
    """A folder's or archive's files, named by their path in it. With no name, files given one by one."""

    name: str
    files: list[InputFile]


def collect(sources: Iterable[str | Path | InputFile]) -> list[Collection]:
    """Each folder and archive, and each run of single files, in the order given."""
    collections: list[Collection] = []
    for source in sources:
        if not isinstance(source, InputFile) and Path(source).is_dir():
            collections.append(_flattened(Path(source).resolve().name or "/", _in_folder(Path(source))))
            continue
        file = source if isinstance(source, InputFile) else InputFile.open(source)
        if _is_archive(file):
            collections.append(_flattened(file.name, _members(file)))
            continue
        if not collections or collections[-1].name:
            collections.append(Collection("", []))
        collections[-1].files.append(file)
    return collections


def _flattened(name: str, files: Iterable[InputFile]) -> Collection:
    found = []
    size = outer = 0
    for file, stored in islice(_unnested(files, 1), limits.MAX_FILES + 1):
        found.append(file)
        size, outer = size + file.size, outer + stored
        check_size(name, size, outer)
    if len(found) > limits.MAX_FILES:
        raise UserError(f"{name} holds more than {limits.MAX_FILES:,} files, the limit.")
    return Collection(name, sorted(found, key=lambda file: file.name))


def _unnested(files: Iterable[InputFile], depth: int) -> Iterator[tuple[InputFile, int]]:
    """Each file, with the bytes that it adds to the outermost container."""
    for file in files:
        if any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in file.path.parts):
            continue
        if not _is_archive(file):
            yield file, file.size
            continue
        if depth == limits.MAX_ARCHIVE_DEPTH:
            raise UserError(f"{file.name} lies over {depth} archives deep, the limit. Unpack it first.")
        for number, (inner, _) in enumerate(_unnested(_members(file), depth + 1)):
            yield replace(inner, name=f"{file.name}/{inner.name}"), 0 if number else file.size


def _is_archive(file: InputFile) -> bool:
    return file.suffix in ARCHIVE_SUFFIXES or file.name.lower().endswith((".tar.bz2", ".tar.xz"))


def _in_folder(folder: Path) -> Iterator[InputFile]:
    for path in folder.rglob("*"):
        if path.is_file():
            yield InputFile.open(path, path.relative_to(folder).as_posix())


def _members(file: InputFile) -> Iterator[InputFile]:
    if file.suffix == ".zip":
        archive = open_zip(file, "a zip archive")
        for entry in archive.infolist():
            if entry.compress_type not in _READABLE_PACKING:
                raise UserError(f"{file.name} is packed in a way that cannot be read. Unpack it first.")
            if not entry.is_dir():
                yield InputFile(_tidy(entry.filename), partial(_open_member, archive, entry), entry.file_size)
        return
    # A packed tar can only be read from start to end, so its files are held in memory.
    with (
        file.stream() as stream,
        refusing_damage(file.name, "a tar archive"),
        tarfile.open(fileobj=stream) as tar,
    ):
        for member in tar:
            check_size(file.name, member.offset_data + member.size, file.size, limits.MAX_BYTES_IN_MEMORY)
            if member.isfile() and (content := tar.extractfile(member)):
                yield InputFile(_tidy(member.name), content.read())
        # The library stops without complaint at a header that is cut short.
        tar.fileobj.seek(tar.offset)
        if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise UserError(f"{file.name} is damaged or cut short, and cannot be unpacked.")
        # Reading to the end has gzip compare its checksum.
        stream.read(limits.SMALL_UNPACKED_BYTES)


def _open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    with refusing_damage(_tidy(entry.filename), "a file that can be unpacked"):
        return archive.open(entry)


def _tidy(name: str) -> str:
    return str(PurePosixPath(name.replace("\\", "/").lstrip("/")))
