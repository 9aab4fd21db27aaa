"""What a table is made of. Each row is a shipped config with some settings changed, and `tables/` holds them all."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gadjax.evaluation.published import Quoted

Changes = Mapping[str, object]
"""Dotted keys, and their values."""


@dataclass(frozen=True)
class Recipe:
    """A method on a data set, at its paper's sizes. A user's `--config.KEY=VALUE` replaces any of these settings."""

    config: str
    settings: Changes = field(default_factory=dict)
    from_positions: "Recipe | None" = None
    """It takes this one's place with --positions. Without one, the model just loses its backbone."""
    small: Changes = field(default_factory=dict)
    """With --small, these follow the sizes that `small.py` gives to every model."""


@dataclass(frozen=True)
class MethodRow:
    name: str
    """--rows takes it, or its part before a slash."""
    title: str
    recipe: Recipe | None = None
    """Without one, each group of columns gives its own."""
    changes: Changes = field(default_factory=dict)
    """They make the row what it is, so a user's settings don't replace them."""
    scored_with: Changes = field(default_factory=dict)
    """The trained model is evaluated with these, so rows that differ only here share a training."""
    label: str = ""
    """It stands under the table's `label_title`."""
    proposals: Recipe | None = None
    """This relative model is trained first, with the same seed and fold, and becomes `model.proposals`."""
    needs_pixels: bool = False
    is_optional: bool = False
    """The paper has no such row, so it runs only when it is asked for."""
    note: str = ""
    """It stands under the table whenever this row is in it."""

    @property
    def full_title(self) -> str:
        return f"{self.title}, {self.label}" if self.label else self.title


@dataclass(frozen=True)
class ColumnGroup:
    """Every row is trained and scored once for each of these, such as Café's two splits."""

    name: str = ""
    title: str = ""
    changes: Changes = field(default_factory=dict)
    scored_with: Changes = field(default_factory=dict)
    """A kind of model takes those of the keys that it has."""
    recipe: Recipe | None = None


@dataclass(frozen=True)
class TableDesign:
    title: str
    rows: tuple[MethodRow, ...]
    groups: tuple[ColumnGroup, ...] = (ColumnGroup(),)
    scores: Mapping[str, str] = field(default_factory=dict)
    """These keys of `metrics.json` are each group's columns, with their titles. By default, the benchmark's are."""
    label_title: str = ""
    shown_settings: Mapping[str, str] = field(default_factory=dict)
    """These settings get columns, with these titles."""
    quoted: Quoted | None = None
    notes: tuple[str, ...] = ()
    needs_detections: bool = False
    """The user must name a tracker's output in `data.detections`."""
