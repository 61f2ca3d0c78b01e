"""Bytes in: the one place that opens and decodes a file."""

import errno
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Self, cast

import chardet

from annotations import limits
from annotations.errors import UserError

BLOCK_BYTES = 1 << 20
# Left to choose among all encodings, a detector takes Windows-1252 for one of its neighbours.
_USUAL_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_ADVICE = "Name its encoding, or save it as UTF-8."


@dataclass(frozen=True)
class InputFile:
    """A file on disk, in memory or in an archive. It reads as unpacked if it is gzipped."""

    name: str
    source: bytes | Callable[[], IO[bytes]]
    stored_bytes: int = 0
    # None to have it detected.
    encoding: str | None = None

    @classmethod
    def open(cls, path: str | Path, name: str | None = None) -> Self:
        try:
            size = Path(path).stat().st_size
        except OSError as error:
            raise UserError(f"{path} cannot be read: {error.strerror}.") from error
        check_size(str(path), size, size)
        return cls(name or Path(path).name, lambda: Path(path).open("rb"), size)

    @classmethod
    def read(cls, name: str, stream: IO[bytes]) -> Self:
        return cls(name, stream.read())

    @property
    def path(self) -> PurePosixPath:
        """The name, without `.gz`."""
        return PurePosixPath(self.name[:-3] if self.name.lower().endswith(".gz") else self.name)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def size(self) -> int:
        return len(self.source) if isinstance(self.source, bytes) else self.stored_bytes

    @contextmanager
    def stream(self) -> Iterator[IO[bytes]]:
        try:
            with io.BytesIO(self.source) if isinstance(self.source, bytes) else self.source() as stored:
                packed = stored.read(2) == b"\x1f\x8b"
                stored.seek(0)
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stored)) if packed else stored
        except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError) as error:
            raise UserError(f"{self.name} is damaged or cut short, and cannot be unpacked.") from error
        except OSError as error:
            raise UserError(f"{self.name} cannot be read: {error.strerror or 'it is damaged'}.") from error

    def head(self, size: int) -> bytes:
        with self.stream() as stream:
            return stream.read(size)

    @property
    def content(self) -> bytes:
        check_size(self.name, self.size, self.size, limits.MAX_BYTES_IN_MEMORY)
        return b"".join(self._blocks(limits.MAX_BYTES_IN_MEMORY))

    def text(self, characters: int | None = None) -> str:
        """All of the text, or its first `characters`."""
        with self._decoded(io.BytesIO(self.content) if characters is None else None) as text:
            return text.read(characters).removeprefix("\ufeff")

    def lines(self, *, newline: str = "") -> Iterator[str]:
        """The lines with their endings, without holding the file in memory."""
        with self._decoded(None, newline) as text:
            block, read = text.read(BLOCK_BYTES).removeprefix("\ufeff"), 0
            # The limits are checked once a block, since a report has dozens of short lines.
            while block:
                rest = text.readline(limits.MAX_LINE_CHARACTERS)
                if len(rest) >= limits.MAX_LINE_CHARACTERS:
                    raise UserError(f"{self.name} has a line of over {len(rest):,} characters, the limit.")
                read += len(block) + len(rest)
                check_size(self.name, read, self.size)
                yield from io.StringIO(block + rest, newline=newline)
                block = text.read(BLOCK_BYTES)

    @contextmanager
    def _decoded(self, content: IO[bytes] | None, newline: str = "") -> Iterator[io.TextIOWrapper]:
        with self.stream() as stream:
            try:
                text = io.TextIOWrapper(content or stream, self._encoding, newline=newline)
            except LookupError:
                raise UserError(f"There is no encoding named {self.encoding!r}.") from None
            try:
                yield text
            except UnicodeError:
                raise UserError(f"{self.name} is not {self._encoding} text throughout. {_ADVICE}") from None

    @cached_property
    def _encoding(self) -> str:
        if self.encoding:
            return self.encoding
        # Plain ASCII reads the same in UTF-8 and Windows-1252, so it says nothing about the rest.
        blocks = self._blocks(limits.MAX_FILE_BYTES)
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block[:2]), b"")
        found = chardet.detect(sample, max_bytes=BLOCK_BYTES, include_encodings=_USUAL_ENCODINGS)["encoding"]
        if found is None:
            raise UserError(f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252. {_ADVICE}")
        return found

    def _blocks(self, limit: int) -> Iterator[bytes]:
        with self.stream() as stream:
            read = 0
            while block := stream.read(BLOCK_BYTES):
                read += len(block)
                check_size(self.name, read, self.size, limit)
                yield block


def check_size(name: str, unpacked: int, stored: int, limit: int = limits.MAX_FILE_BYTES) -> None:
    if unpacked > limit:
        raise UserError(f"{name} holds more than {limit / 1e9:g} GB, the limit. Split it into parts.")
    if unpacked > limits.SMALL_UNPACKED_BYTES and unpacked > limits.MAX_PACKING_RATIO * stored:
        raise UserError(f"{name} unpacks to over {limits.MAX_PACKING_RATIO} times its size, the limit.")


@contextmanager
def refusing_damage(name: str, kind: str) -> Iterator[None]:
    """For a library's parser, which can fail in any way on a damaged file, and may then quote it."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG):
            raise
        raise UserError(f"{name} is damaged, protected by a password, or not {kind}.") from None


def open_zip(file: InputFile, kind: str) -> zipfile.ZipFile:
    """An archive, workbook or Word file, once its unpacked size is known to be within the limits."""
    with refusing_damage(file.name, kind):
        archive = zipfile.ZipFile(io.BytesIO(file.content))
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise UserError(f"{file.name} is protected by a password. Unpack it first.")
    check_size(file.name, sum(member.file_size for member in archive.infolist()), file.size)
    return archive
