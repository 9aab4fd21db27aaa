"""Text files of any size, in UTF-8, in Windows-1252, or in UTF-16 with its byte-order mark."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from bs4.dammit import EncodingDetector, UnicodeDammit

from data_pipelines import limits
from data_pipelines.errors import InputError

_BLOCK_BYTES = 1 << 20


class TextFile:
    """It can be opened again and again. Lines end in a line feed, whatever the file has."""

    def __init__(self, path: Path, most_bytes: int) -> None:
        self.path = path
        with self._explained():
            self.size = path.stat().st_size
            limits.check(path, self.size, most_bytes, "bytes")
            # A pipe gives its content only once.
            self._piped = None if path.is_file() else path.read_bytes()
            with self._open_bytes() as file:
                self._encoding, self._start = _encoding_and_start(file)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None

    def _open_bytes(self) -> BinaryIO:
        return self.path.open("rb") if self._piped is None else io.BytesIO(self._piped)

    @contextlib.contextmanager
    def open(self) -> Iterator[TextIO]:
        with self._explained(), self._open_bytes() as file:
            file.seek(self._start)
            with io.TextIOWrapper(file, self._encoding, errors="backslashreplace") as text:
                yield text

    def checked(self, text: str) -> str:
        """Whatever is read from the file passes through this."""
        if "\0" in text:
            raise InputError(f"{self.path} is not a text file. From a spreadsheet, save it as CSV.")
        return text


def _encoding_and_start(file: BinaryIO) -> tuple[str, int]:
    """Without a byte-order mark, the first lines that are not ASCII tell the encoding."""
    top = file.read(4)
    unmarked, encoding = EncodingDetector.strip_byte_order_mark(top)
    file.seek(0)
    while encoding is None and (block := file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES)):
        if not block.isascii():
            encoding = UnicodeDammit(block, user_encodings=["utf-8", "windows-1252"]).original_encoding or "utf-8"
    return encoding or "utf-8", len(top) - len(unmarked)
