"""Text tables as people save them: any common separator, with or without a header, a title or blank rows."""

import contextlib
import dataclasses
import io
import itertools
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from data_pipelines import limits
from data_pipelines.errors import InputError
from data_pipelines.formats.headers import NUMBER, ColumnNames, find_separator, find_start, split_line
from data_pipelines.formats.text_files import TextFile
from data_pipelines.geometry import chunks
from data_pipelines.grouping import TrackId, id_order

NO_VALUE = ("", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "-")
"""How people, R, pandas and spreadsheets write that a cell is empty, in lower case."""
_THOUSANDS_POINT = re.compile(r"(?<![\w.,])[1-9]\d{0,2}\.\d{3}(?![\w.])")
_SAMPLE_CHARACTERS, _BLOCK_CHARACTERS = 20_000, 1 << 18
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


@dataclass(frozen=True)
class Table:
    path: Path
    cells: pd.DataFrame
    """Indexed by line number. A column without a meaning is named by its place, as in "column 7"."""
    has_header: bool
    titles: Mapping[str, str] = field(default_factory=dict)
    """What the header calls each column."""
    row_word: str = "line"
    """What messages call a row."""
    sample: "Table | None" = None
    """Where this is a chunk, these rows stand for the whole table."""

    def __len__(self) -> int:
        return len(self.cells)

    def has(self, *columns: str) -> bool:
        return all(column in self.cells and self.cells[column].notna().any() for column in columns)

    def where(self, keep: Bool[np.ndarray, " R"]) -> "Table":
        return dataclasses.replace(self, cells=self.cells[keep])

    def in_chunks(self) -> list["Table"]:
        parts = chunks.row_chunks(len(self))
        return [dataclasses.replace(self, cells=self.cells.iloc[rows]) for rows in parts] or [self]

    def title(self, column: str) -> str:
        return self.titles.get(column) or column

    def renamed(self, names: Mapping[str, str]) -> "Table":
        titles = {names.get(column, column): title for column, title in self.titles.items()}
        return dataclasses.replace(self, cells=self.cells.rename(columns=names), titles=titles)

    @property
    def unknown_columns(self) -> list[str]:
        """These hold something, and have no meaning."""
        return [column for column in self.cells if column.startswith("column ") and self.has(column)]

    def refuse(self, bad: Bool[np.ndarray, " R"], reason: str, column: str | None = None) -> None:
        """Raise for the first bad row, showing its value in `column`."""
        if bad.any():
            row = int(np.argmax(bad))
            value = "" if column is None else f"{self.title(column)} is '{self.cells[column].iloc[row]}': "
            raise InputError(f"{self.path}, {self.row_word} {self.cells.index[row]}: {value}{reason}")

    def _column(self, column: str, required: bool) -> pd.Series:
        if column not in self.cells:
            if required and self.has_header:
                raise InputError(f"{self.path}: the header has no {column} column.")
            values = pd.Series(np.nan, self.cells.index)
        else:
            values = self.cells[column]
        if required:
            self.refuse(values.isna().to_numpy(), f"{column} is missing.")
        return values

    def numbers(self, column: str, default: float | None = None) -> Float[np.ndarray, " R"]:
        values = self._column(column, required=default is None)
        empty = values.isna().to_numpy()
        if values.dtype.kind not in "iuf":
            text = _as_text(values)
            if default is not None:
                empty = text.str.lower().isin(NO_VALUE).to_numpy()
            commas = text.str.contains(",").to_numpy(bool)
            if commas.any() and self._commas_may_mark_thousands(column):
                self.refuse(commas, "this comma may mark thousands or decimals. Write 1234 or 1.234.", column)
            values = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
        numbers = values.to_numpy(float, na_value=np.nan)
        self.refuse(~np.isfinite(numbers) & ~empty, "expected a number.", column)
        return numbers if default is None else np.where(empty, default, numbers)

    def _commas_may_mark_thousands(self, column: str) -> bool:
        """They may if each stands before three digits, and some numbers have none."""
        text = _as_text(self.cells[column])
        if self.sample is not None:
            text = pd.concat([_as_text(self.sample.cells[column]), text])
        commas = text.str.contains(",").to_numpy(bool)
        is_plain = ~commas & ~text.str.lower().isin(NO_VALUE).to_numpy()
        return bool(is_plain.any() and text[commas].str.fullmatch(r"-?[1-9]\d{0,2},\d{3}(\.\d*)?").all())

    def integers(
        self, column: str, low: int = -(2**53), high: int = 2**53, default: int | None = None
    ) -> Int[np.ndarray, " R"]:
        numbers = self.numbers(column, default)
        self.refuse(numbers != np.round(numbers), "expected a whole number.", column)
        self.refuse(numbers < low, f"expected at least {low}.", column)
        self.refuse(numbers > high, f"expected at most {high}.", column)
        return numbers.astype(np.int64)

    def texts(self, column: str, required: bool = False) -> list[str]:
        return [from_cell(cell.strip()) for cell in self._column(column, required).astype("string").fillna("")]

    def distinct_ids(self, column: str, required: bool = True) -> tuple[list[TrackId], Int[np.ndarray, " R"]]:
        """The ids come once each and in order, followed by each row's place among them."""
        places, texts = pd.factorize(self._column(column, required), use_na_sentinel=False)
        # Several spellings, such as 7 and 7.0, can be one id.
        spelled = ["" if pd.isna(text) else as_id(from_cell(str(text).strip())) for text in texts.tolist()]
        place_of = {track: place for place, track in enumerate(sorted(set(spelled), key=id_order))}
        return list(place_of), np.array([place_of[track] for track in spelled], int)[places]

    def ids(self, column: str, required: bool = True) -> list[TrackId]:
        """Whole numbers in any notation become numbers, and other text stays as typed."""
        ids, places = self.distinct_ids(column, required)
        return np.array(ids, object)[places].tolist()


def _as_text(cells: pd.Series) -> pd.Series:
    return cells.astype("string").fillna("").str.strip().str.replace("\N{MINUS SIGN}", "-")


def as_id(text: str) -> TrackId:
    if NUMBER.fullmatch(text) and not re.match(r"0\d", text):
        number = Decimal(text.replace(",", "."))
        if number == int(number):
            return int(number)
    return text


def to_cell(value: TrackId) -> TrackId:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `Table` takes off again."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def from_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text


def joined(parts: Sequence[Table]) -> Table:
    """The parts are of one table, and there is at least one."""
    filled = [part.cells for part in parts if len(part)]
    return dataclasses.replace(parts[0], cells=pd.concat(filled)) if filled else parts[0]


def read_text(path: Path) -> str:
    file = TextFile(path, limits.FILE_BYTES)
    with file.open() as text:
        return file.checked(text.read())


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: this is not JSON: {error.msg}") from None


@contextlib.contextmanager
def expected_fields(path: Path) -> Iterator[None]:
    """Turns what goes wrong in walking a JSON file into a message."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path}: the field {error} is missing") from None
    except (TypeError, ValueError, IndexError, AttributeError, OverflowError) as error:
        raise InputError(f"{path}: a field has the wrong form: {error}") from None


def read_table(
    path: Path,
    layout: Sequence[str] | ColumnNames,
    spellings: Mapping[str, Collection[str]] | None = None,
    text: Collection[str] = (),
) -> Table:
    """Read a table whose columns are named by its header, or else by `layout`.

    `spellings` gives further columns, and further header names in lower case without punctuation. The `text` columns
    are not parsed as numbers.
    """
    names = layout if isinstance(layout, ColumnNames) else ColumnNames(layout, spellings or {})
    return joined(list(TableFile(TextFile(path, limits.FILE_BYTES), names, text)))


class TableFile:
    """Iterating gives the table in one or more chunks, and reads the file anew each time."""

    def __init__(self, file: TextFile, names: ColumnNames, text: Collection[str] = ()) -> None:
        self._file, self._text, path = file, text, file.path
        with file.open() as content:
            top = file.checked(content.read(_SAMPLE_CHARACTERS) + content.readline(_SAMPLE_CHARACTERS + 1))
        sample = top.split("\n")
        if max(map(len, sample)) > _SAMPLE_CHARACTERS:
            raise InputError(
                f"{path} has very long lines, so it is not a table. If it is JSON, end its name with .json."
            )
        self._separator = find_separator(sample, names)
        rows = [split_line(line, self._separator) for line in sample]
        self._skipped, self._header = skipped, header = find_start(path, rows, names)
        self._header_line = sample[skipped - 1] if header else None
        self._sign_of_thousands = _sign_of_thousands_points(rows[skipped:], self._separator)
        width = max([len(header or names.layout), *map(len, rows[skipped:])])
        self._columns = names.of_columns(f"{path}, line {skipped}" if header else path, header, width)

    def __iter__(self) -> Iterator[Table]:
        titles = dict(zip(self._columns, self._header or (), strict=False))
        for cells in self._parsed():
            cells.index += self._skipped + 1
            yield Table(self._file.path, cells.dropna(how="all"), self._header is not None, titles)

    def _parsed(self) -> Iterator[pd.DataFrame]:
        try:
            yield from pd.read_csv(
                _Blocks(self._body()),
                sep=r"\s+" if self._separator == " " else self._separator,
                names=self._columns,
                index_col=False,
                dtype=dict.fromkeys(self._text, str),
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                chunksize=chunks.CHUNK_ROWS,
                low_memory=False,  # the chunks are small enough, and a column gets one type in each
            )
        except pd.errors.ParserError as error:
            reason = str(error).split(": ")[-1].strip()
            reason = re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + self._skipped), reason)
            raise InputError(f"{self._file.path}: {reason}") from None

    def _body(self) -> Iterator[str]:
        """This yields the text below the header, some whole lines at a time."""
        with self._file.open() as content:
            for _ in range(lines_above := self._skipped):
                content.readline()
            while block := self._file.checked(content.read(_BLOCK_CHARACTERS) + content.readline()):
                if self._sign_of_thousands:
                    _check_points(self._file.path, block, lines_above, self._sign_of_thousands)
                    lines_above += block.count("\n")
                if self._header_line is not None:
                    # Files that were joined, or written in parts, repeat their header. A blank keeps the numbering.
                    block = f"\n{block}".replace(f"\n{self._header_line}\n", "\n\n")[1:]
                yield block


class _Blocks(io.TextIOBase):
    """pandas reads these blocks of text as a file."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks = blocks

    def read(self, size: int | None = -1) -> str:
        return next(self._blocks, "")


def _sign_of_thousands_points(sample: list[list[str]], separator: str) -> str:
    """This says why a point may not be the decimal mark. It is empty where nothing suggests that."""
    numbers = [cell for row in sample for cell in row if NUMBER.fullmatch(cell)]
    if any("." in cell and not _THOUSANDS_POINT.fullmatch(cell.lstrip("-")) for cell in numbers):
        return ""
    if any("," in cell for cell in numbers):
        return "other numbers have decimal commas"
    # Spreadsheets save with semicolons where the decimal mark is a comma.
    for column in itertools.zip_longest(*sample, fillvalue="") if separator == ";" else ():
        if any(map(_THOUSANDS_POINT.fullmatch, column)) and any(re.fullmatch(r"\d{2,3}", cell) for cell in column):
            return "the other numbers are whole"
    return ""


def _check_points(path: Path, text: str, lines_above: int, sign: str) -> None:
    """Where the decimal mark is a comma, a point marks thousands, and 1.000 must not be read as 1."""
    if "." in text and (found := _THOUSANDS_POINT.search(text)):
        line = lines_above + text.count("\n", 0, found.start()) + 1
        raise InputError(
            f"{path}, line {line}: the point in {found[0]} may mark thousands, since {sign}. "
            "Save the file without thousands separators."
        )


def table_of(cells: pd.DataFrame, path: Path, names: ColumnNames) -> Table:
    """This is `read_table` for rows that are already in memory. They count from 1, as lines do."""
    titles = [str(column) for column in cells]
    header = None if all(title.isdigit() for title in titles) else titles
    columns = names.of_columns(path, header, len(titles))
    cells = cells.set_axis(columns, axis=1).set_axis(range(1, len(cells) + 1)).dropna(how="all")
    return Table(path, cells, header is not None, dict(zip(columns, header or (), strict=False)), "row")
