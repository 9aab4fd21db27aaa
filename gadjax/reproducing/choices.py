"""What a user asks of a table."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from data_pipelines.errors import InputError, check_choice
from gadjax.reproducing.design import Changes, MethodRow, TableDesign
from gadjax.reproducing.tables import TABLES


@dataclass(frozen=True)
class Choices:
    home: Path
    """The workdir that holds the runs, as a resolved path."""
    overrides: Changes = field(default_factory=dict)
    seeds: tuple[int, ...] = (0,)
    small: bool = False
    positions: bool = False

    @property
    def has_no_pixels(self) -> bool:
        return self.positions or self.overrides.get("model.backbone") == "none"


def table_name(text: str) -> str:
    """`Café/Table 2` and `cafe/table-s3` name tables too."""

    def letters(name: str) -> str:
        return re.sub(r"[\W_]", "", name.casefold().replace("é", "e"))

    name = {letters(name): name for name in TABLES}.get(letters(text), text)
    check_choice("The table's name", name, TABLES)
    return name


def words_in(texts: Iterable[str]) -> list[str]:
    """Commas and spaces both part them."""
    return list(dict.fromkeys(word for text in texts for word in re.split(r"[\s,;]+", text.casefold()) if word))


def seeds_in(texts: Iterable[str]) -> tuple[int, ...]:
    seeds: list[int] = []
    for word in words_in(texts) or [""]:
        span = re.fullmatch(r"(\d+)(?:-(\d+))?", word)
        if span is None or not (listed := range(int(span[1]), int(span[2] or span[1]) + 1)):
            raise InputError(f"--seeds takes whole numbers, as in 0,1,2 or 0-2, and not {word!r}.")
        seeds += listed
    return tuple(dict.fromkeys(seeds))


def chosen_rows(table: TableDesign, only: Sequence[str], added: Sequence[str]) -> list[MethodRow]:
    """They keep the table's order. `arg` stands for `arg/4`, `arg/5` and so on."""

    def names_of(row: MethodRow) -> tuple[str, str]:
        return row.name.partition("/")[0], row.name

    asked = {*only, *added}
    for word in sorted(asked):
        check_choice("A row of this table", word, dict.fromkeys(name for row in table.rows for name in names_of(row)))
    return [row for row in table.rows if asked.intersection(names_of(row)) or not (only or row.is_optional)]
