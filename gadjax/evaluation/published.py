"""Quoted figures, which gadjax has not measured. Only those that stand in the papers' own text are here."""

from collections.abc import Mapping
from typing import NamedTuple

SECONDS, PARAMETERS = "seconds_per_clip", "parameters"


class Quoted(NamedTuple):
    source: str
    columns: tuple[str, ...]
    """Each is a key of `metrics.json`, after the name of its group of columns where there are several."""
    rows: Mapping[tuple[str, ...], tuple[float | None, ...]]
    """A row's title and its other labels -> its figures."""
    note: str = ""


_CAFE_PAPER = "Kim, Song, Cho and Kwak, ECCV 2024"
_OURS = "Grouping Transformer"
_BY_SPLIT = tuple(
    f"{split}/{key}" for split in ("view", "place") for key in ("group_map_1.0", "group_map_0.5", "outlier_miou")
)
_OF_ABLATIONS = ("group_map_1.0", "outlier_miou")

CAFE_TABLE_2 = Quoted(
    f"Table 2 of {_CAFE_PAPER}",
    (SECONDS, *_BY_SPLIT),
    {
        ("ARG", "4"): (0.22, 11.03, 34.50, 56.61, 6.87, 28.44, 46.72),
        ("ARG", "5"): (0.26, 5.46, 30.34, 58.89, 5.79, 24.25, 49.25),
        ("ARG", "6"): (0.28, 1.27, 27.69, 60.41, 2.59, 22.33, 51.00),
        ("ARG", "true count"): (0.30, 2.64, 28.98, 58.21, 2.29, 22.33, 50.01),
        ("Joint", "4"): (0.23, 13.86, 34.68, 53.67, 6.69, 27.76, 49.50),
        ("Joint", "5"): (0.25, 14.05, 36.08, 60.09, 8.39, 26.26, 55.95),
        ("Joint", "6"): (0.28, 5.94, 33.14, 60.63, 5.11, 24.55, 56.94),
        ("Joint", "true count"): (0.32, 4.54, 31.24, 59.78, 2.87, 21.35, 56.68),
        ("JRDB-base", "4"): (0.23, 15.43, 34.81, 60.43, 9.42, 25.75, 48.00),
        ("JRDB-base", "5"): (0.25, 13.26, 37.40, 63.91, 9.42, 26.19, 51.30),
        ("JRDB-base", "6"): (0.28, 6.77, 35.22, 63.85, 6.37, 26.23, 51.53),
        ("JRDB-base", "true count"): (0.32, 4.49, 34.40, 61.46, 3.15, 25.80, 49.71),
        ("HGC", "12"): (0.10, 5.18, 23.02, 57.23, 3.50, 17.92, 57.42),
        ("HGC", "24"): (0.10, 5.60, 21.44, 54.57, 3.00, 14.48, 53.64),
        ("HGC", "50"): (0.10, 6.55, 26.29, 56.84, 3.47, 18.46, 52.56),
        ("HGC", "100"): (0.10, 3.63, 15.42, 54.59, 3.07, 19.97, 56.80),
        (_OURS, "4"): (0.10, 16.02, 40.22, 64.06, 8.97, 27.33, 62.35),
        (_OURS, "8"): (0.10, 18.10, 37.51, 65.49, 9.79, 29.23, 63.93),
        (_OURS, "12"): (0.10, 18.84, 37.53, 67.64, 10.85, 30.90, 63.84),
        (_OURS, "16"): (0.10, 15.03, 37.03, 65.31, 7.57, 25.08, 58.66),
    },
    "Its times are for a single clip on a Titan XP.",
)
CAFE_TABLE_3 = Quoted(
    f"Table 3 of {_CAFE_PAPER}",
    ("social_accuracy",),
    {("ARG", "Inception-v3", "17"): (49.0,), ("Joint", "I3D", "17"): (69.0,), (_OURS, "ResNet-18", "1"): (69.2,)},
)
CAFE_TABLE_4 = Quoted(
    f"Table 4 of {_CAFE_PAPER}",
    (*(f"grouping_ap_{size}" for size in range(1, 6)), "grouping_map"),
    {
        ("SHGD",): (3.1, 25.0, 17.5, 45.6, 25.2, 23.3),
        ("Joint",): (8.0, 29.3, 37.5, 65.4, 67.0, 41.4),
        ("PAR",): (52.0, 59.2, 46.7, 46.6, 31.1, 47.1),
        ("JRDB-base",): (81.4, 64.8, 49.1, 63.2, 37.2, 59.2),
        (_OURS,): (70.1, 56.3, 50.4, 71.7, 50.8, 59.8),
    },
)
CAFE_TABLE_5 = Quoted(
    f"Table 5 of {_CAFE_PAPER}",
    _OF_ABLATIONS,
    {
        (_OURS,): (18.84, 67.64),
        ("without self-attention",): (13.53, 65.62),
        ("without cross-attention",): (13.12, 64.19),
        ("without grouping attention",): (12.92, 64.65),
    },
)
CAFE_TABLE_6 = Quoted(
    f"Table 6 of {_CAFE_PAPER}",
    _OF_ABLATIONS,
    {
        ("threshold 0.1",): (14.46, 62.75),
        ("threshold 0.2",): (18.84, 67.64),
        ("threshold 0.3",): (15.09, 63.49),
        ("no threshold",): (14.96, 67.03),
    },
)
CAFE_TABLE_7 = Quoted(
    f"Table 7 of {_CAFE_PAPER}",
    _OF_ABLATIONS,
    {("without the consistency loss",): (15.06, 63.35), ("with the consistency loss",): (18.84, 67.64)},
)
CAFE_TABLE_S3 = Quoted(
    f"Table S3 of {_CAFE_PAPER}",
    _BY_SPLIT,
    {
        ("ARG",): (7.92, 29.83, 48.82, 6.70, 26.27, 48.32),
        ("Joint",): (9.14, 31.83, 42.93, 6.08, 18.43, 2.83),
        ("JRDB-base",): (12.63, 35.53, 31.85, 8.15, 22.68, 33.03),
        ("HGC",): (6.77, 31.08, 57.65, 4.27, 24.97, 57.70),
        (_OURS,): (14.36, 37.52, 63.70, 8.29, 28.72, 59.60),
    },
)

_CROWD_PAPER = "the text of GroupTransformer's paper"
_CROWD_NOTE = "Its text gives no other figure of this table."
_CROWD_TIMES = f"Its time is on an RTX 2080 Ti. {_CROWD_NOTE}"
GROUP_TRANSFORMER_TABLE_2 = Quoted(
    _CROWD_PAPER,
    (PARAMETERS, SECONDS, "f1"),
    {("S3R2",): (None, None, 0.532), ("GroupTransformer",): (33.73e6, 0.48, 0.632)},
    _CROWD_TIMES,
)
GROUP_TRANSFORMER_TABLE_3 = Quoted(
    _CROWD_PAPER, (PARAMETERS, SECONDS), {("GroupTransformer",): (33.73e6, 0.11)}, _CROWD_TIMES
)
GROUP_TRANSFORMER_TABLE_4 = Quoted(_CROWD_PAPER, ("panda/f1",), {("GroupTransformer",): (0.632,)}, _CROWD_NOTE)


def _main_rows(columns: slice) -> dict[str, tuple[float | None, ...]]:
    sizes = {"ARG": "4 clusters", "Joint": "4 clusters", "JRDB-base": "4 clusters", "HGC": "12 tokens"}
    sizes[_OURS] = "12 tokens"
    return {f"{title}, {size}": CAFE_TABLE_2.rows[title, size.split()[0]][columns] for title, size in sizes.items()}


SOURCE = f"Tables 2 and 4 of {_CAFE_PAPER}"
PUBLISHED: dict[str, dict[str, tuple[float | None, ...]]] = {
    "view/test": _main_rows(slice(1, 4)),
    "place/test": _main_rows(slice(4, 7)),
    "jrdb/validation": {title: CAFE_TABLE_4.rows[title,][-1:] for title in ("Joint", "JRDB-base", _OURS)},
}
"""A comparison of any runs on one of these protocols quotes these, in the order of its benchmark's main scores."""
