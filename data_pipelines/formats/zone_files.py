"""Zones as people save them: a table of zone,x,y, JSON of names and corners, GeoJSON, or LabelMe's JSON."""

import itertools
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float

from data_pipelines.errors import InputError
from data_pipelines.formats.coordinates import coordinate_named, names_metres, read_coordinates
from data_pipelines.formats.headers import plain
from data_pipelines.formats.tables import expected_fields, read_json
from data_pipelines.geometry.zones import Outline, Zones
from data_pipelines.terminal import printable

type Json = Mapping[str, Json] | Sequence[Json] | str | float | None

_NAME_KEYS = ("zone", "zonename", "name", "label", "area", "region", "title", "zoneid", "id")
_CORNER_KEYS = ("points", "polygon", "corners", "vertices", "coordinates")
_UNIT_KEYS = ("unit", "units")
_CORNERS_OF_A_CIRCLE = 64


def read_zones(path: Path) -> Zones:
    if path.suffix.lower() in (".json", ".geojson"):
        return zones_of_json(read_json(path), path)
    table = read_coordinates(path, text=["column 1"])
    columns, in_metres = table.unknown_columns, None
    if table.has_header and len(table):
        columns, in_metres = _named_columns(path, {column: table.title(column) for column in columns})
        table = read_coordinates(path, text=columns[:1])  # 01 is a name, not 1
    if len(columns) != 3 or not len(table):
        raise InputError(f"{path}: expected a row of zone,x,y for each corner.")
    # A name may stand only beside its zone's first corner.
    written = [*map(_tidy, table.texts(columns[0]))]
    names: Iterator[str] = itertools.accumulate(written, lambda above, name: name or above)
    corners = zip(table.numbers(columns[1]), table.numbers(columns[2]), strict=True)
    runs = itertools.groupby(zip(names, corners, strict=True), key=lambda row: row[0])
    return Zones(tuple(_outline(path, name, [[corner for _, corner in run]]) for name, run in runs), in_metres)


def _named_columns(path: Path, titles: Mapping[str, str]) -> tuple[list[str], bool | None]:
    """This returns the columns of the name, x and y, and whether their titles say metres."""
    names = [column for key in _NAME_KEYS for column, title in titles.items() if plain(title) == key]
    named = {column: meaning for column, title in titles.items() if (meaning := coordinate_named(title))}
    if not names or sorted(meaning.axis for meaning in named.values()) != ["x", "y"]:
        raise InputError(f"{path}: expected the header zone,x,y, not {','.join(titles.values())}.")
    x, y = sorted(named, key=lambda column: named[column].axis)
    return [names[0], x, y], named[x].in_metres


def zones_of_json(content: Json, source: Path) -> Zones:
    """Messages name the `source`."""
    with expected_fields(source):
        fields = _fields(content) if isinstance(content, Mapping) else {}
        unit = next((word for key in _UNIT_KEYS if isinstance(word := fields.get(key), str)), None)
        if (in_metres := None if unit is None else names_metres(unit)) is None and unit is not None:
            raise InputError(f"{source}: the unit must be pixels or metres, not {unit!r}.")
        image_size = None
        if "shapes" in fields:
            outlines = [_of_labelme(source, _fields(shape)) for shape in _items(fields["shapes"])]
            width, height = np.array([fields.get("imagewidth"), fields.get("imageheight")], float)
            in_metres, image_size = False, (int(width), int(height)) if width > 0 and height > 0 else None
        elif fields.get("type") in ("FeatureCollection", "Feature"):
            outlines = [*_of_features(source, _items(fields.get("features", [content])))]
        else:
            outlines = [*_of_plain_json(source, fields.get("zones", content))]
    if not outlines:
        raise InputError(f"{source} holds no zone.")
    return Zones(tuple(outlines), in_metres, image_size)


def zones_as_json(zones: Zones) -> Json:
    """This is GeoJSON, with a unit if it is known."""
    features: list[Json] = []
    for outline in zones.outlines:
        rings = [[*ring.tolist(), ring[0].tolist()] for ring in (outline.corners, *outline.holes)]
        geometry: Json = {"type": "Polygon", "coordinates": rings}
        features.append({"type": "Feature", "properties": {"name": outline.zone}, "geometry": geometry})
    unit = None if zones.in_metres is None else "metres" if zones.in_metres else "pixels"
    return {"type": "FeatureCollection", "unit": unit, "features": features}


def _of_plain_json(source: Path, content: Json) -> Iterator[Outline]:
    if isinstance(content, Mapping):
        for name, value in content.items():
            if not (plain(name) in _UNIT_KEYS and isinstance(value, str)):
                yield _outline(source, name, [_first(value, _CORNER_KEYS) if isinstance(value, Mapping) else value])
        return
    for zone in _items(content):
        if _fields(zone).get("type") == "Feature":
            yield from _of_features(source, [zone])
        else:
            yield _outline(source, _first(zone, _NAME_KEYS), [_first(zone, _CORNER_KEYS)])


def _of_features(source: Path, features: Sequence[Json]) -> Iterator[Outline]:
    for feature in map(_fields, features):
        name = _first({"id": feature.get("id"), **_fields(feature.get("properties") or {})}, _NAME_KEYS)
        geometry = _fields(feature["geometry"])
        if (kind := geometry["type"]) not in ("Polygon", "MultiPolygon"):
            raise InputError(f"{source}: {name} is a {kind}, and a zone must be a Polygon or a MultiPolygon.")
        for rings in [geometry["coordinates"]] if kind == "Polygon" else _items(geometry["coordinates"]):
            yield _outline(source, name, _items(rings))


def _of_labelme(source: Path, shape: Mapping[str, Json]) -> Outline:
    kind, points = shape.get("shapetype") or "polygon", _ring(shape["points"])
    if kind == "rectangle":
        (left, top), (right, bottom) = points.min(0), points.max(0)
        points = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    elif kind == "circle":
        centre, on_the_rim = points
        angles = np.linspace(0, 2 * np.pi, _CORNERS_OF_A_CIRCLE, endpoint=False)
        points = centre + np.linalg.norm(on_the_rim - centre) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    elif kind not in ("polygon", "oriented_rectangle"):
        raise InputError(f"{source}: {shape['label']} is a {kind}, and a zone must be a polygon, rectangle or circle.")
    return _outline(source, shape["label"], [points.tolist()])


def _outline(source: Path, name: Json, rings: Sequence[Json]) -> Outline:
    """The first ring is the edge, and any others are holes."""
    if not isinstance(name, str | int) or not (text := _tidy(str(name))):
        raise InputError(f"{source}: every zone needs a name.")
    corners, *holes = map(_ring, rings)
    outline = Outline(text, corners, tuple(holes))
    if outline.is_a_bow_tie:
        raise InputError(f"{source}: two edges of {text} cross. List its corners in order around it.")
    if len(corners) < 3 or not 0 < outline.area < np.inf:
        raise InputError(f"{source}: {text} needs three or more corners that enclose an area, one after the other.")
    return outline


def _tidy(name: str) -> str:
    """Names that look the same are the same."""
    return printable(" ".join(unicodedata.normalize("NFC", name).split()))


def _ring(points: Json) -> Float[np.ndarray, "K 2"]:
    """A height is dropped, and so is a last corner that repeats the first."""
    listed = ([_fields(one)["x"], _fields(one)["y"]] if isinstance(one, Mapping) else one for one in _items(points))
    ring = np.array([*listed], float)
    if ring.ndim != 2 or ring.shape[1] not in (2, 3):
        raise ValueError("a zone's corners are like [[x, y], [x, y], [x, y]]")
    return ring[:-1, :2] if len(ring) > 3 and (ring[0] == ring[-1]).all() else ring[:, :2]


def _fields(value: Json) -> dict[str, Json]:
    if not isinstance(value, Mapping):
        raise TypeError('expected named zones, as in {"door": [[x, y], [x, y], [x, y]]}')
    return {plain(key): item for key, item in value.items()}


def _items(value: Json) -> Sequence[Json]:
    if not isinstance(value, list | tuple | np.ndarray):
        raise TypeError(f"expected a list, not {value!r:.40}")
    return list(value)


def _first(value: Json, keys: Sequence[str]) -> Json:
    fields = _fields(value)
    return next((fields[key] for key in keys if fields.get(key) is not None), None)
