"""Bytes in and out: the one place that unpacks, decodes and writes files."""

import gzip
import io
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import BinaryIO, Self

import charset_normalizer

from annotations.errors import UserError
from annotations.limits import MAX_FILE_BYTES


@dataclass(frozen=True)
class InputFile:
    """A file's name and content, unpacked if it was gzipped."""

    name: str
    content: bytes

    @classmethod
    def open(cls, path: str | Path) -> Self:
        try:
            with Path(path).open("rb") as stream:
                return cls.read(Path(path).name, stream)
        except OSError as error:
            raise UserError(f"{path} cannot be read: {error.strerror}.") from error

    @classmethod
    def read(cls, name: str, stream: BinaryIO) -> Self:
        packed = name.lower().endswith(".gz")
        source = gzip.GzipFile(fileobj=stream) if packed else stream
        content = io.BytesIO()
        try:
            while chunk := source.read(1 << 20):
                if content.tell() + len(chunk) > MAX_FILE_BYTES:
                    raise UserError(
                        f"{name} holds more than {MAX_FILE_BYTES / 1e9:g} GB. Split it into parts."
                    )
                content.write(chunk)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise UserError(f"{name} is not a complete gzip file.") from error
        return cls(name[:-3] if packed else name, content.getvalue())

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    def text(self) -> str:
        # Left to choose among all encodings, the library takes Windows-1252 for Central European. Its
        # noise threshold is off because OCR text is noisy.
        match = charset_normalizer.from_bytes(
            self.content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1e9
        ).best()
        if match is None:
            raise UserError(f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
        return str(match).removeprefix("\ufeff")
