"""Stored configs of earlier formats, brought up to today's. A new setting needs no step here: it has a default."""

from collections.abc import Mapping

from gadjax.config.parsing import KINDS, changed
from gadjax.config.settings import FLOAT32_ON_CPU, Settings

_OF_A_RUN_WITHOUT_TIME = {
    "model.context_seconds": (
        "model.members",
        "model.width",
        "model.rounds",
        "model.dropout",
        "model.activities",
        "data.example_edges",
        "data.whole_recording",
    ),
    "model.proposal_has_time": ("model.proposal_members", "model.proposal_width", "model.proposal_rounds"),
}
_AUTO_UNTIL_FORMAT_3 = {"model.precision": FLOAT32_ON_CPU, "model.crop_precision": "float32"}
_SIMILARITY_GRAPHS = "model.similarity_graphs"


def as_resumed(settings: Settings, stored: Settings) -> Settings:
    """A run keeps the precision that `auto` gave it, and ARG and a relative model without time keep their networks."""
    then, now = stored.by_key(), settings.by_key()
    for key, earlier in _AUTO_UNTIL_FORMAT_3.items():
        if (now.get(key), then.get(key)) == ("auto", earlier):
            settings = changed(settings, {key: earlier})
    if now.get(_SIMILARITY_GRAPHS) and not then.get(_SIMILARITY_GRAPHS, True):
        settings = changed(settings, {_SIMILARITY_GRAPHS: False})
    for has_time, others in _OF_A_RUN_WITHOUT_TIME.items():
        if now.get(has_time) and not then.get(has_time, True):
            return changed(settings, {key: then[key] for key in (has_time, *others)})
    return settings


def upgraded(values: Mapping[str, object], version: int) -> Mapping[str, object]:
    for step in (_from_format_1, _from_format_2, _from_format_3, _from_format_4)[version - 1 :]:
        values = step(values)
    return values


def _from_format_1(values: Mapping[str, object]) -> dict[str, object]:
    """GroupTransformer's kind was `crowd`, and a config file could add keys of its own, which nothing read."""
    kind = "group_transformer" if values["model.kind"] == "crowd" else str(values["model.kind"])
    known = KINDS[kind]().by_key()
    return {key: value for key, value in values.items() if key in known} | {"model.kind": kind}


def _from_format_2(values: Mapping[str, object]) -> dict[str, object]:
    """The relative model learned only from whole recordings, and so did the one inside an activity model."""
    if values["model.kind"] == "relative":
        return {**values, "model.context_seconds": 0, "data.example_edges": 256, "data.whole_recording": True}
    if values.get("model.proposals"):
        sizes = {"members": 4, "width": 32, "rounds": 2, "has_time": False}
        return {**values, **{f"model.proposal_{name}": size for name, size in sizes.items()}}
    return dict(values)


def _from_format_3(values: Mapping[str, object]) -> dict[str, object]:
    """No CPU computed in bfloat16 unless it was told to."""
    key = {"activity": "model.precision", "group_transformer": "model.crop_precision"}.get(str(values["model.kind"]))
    if key is not None and values.get(key, "auto") == "auto":
        return {**values, key: _AUTO_UNTIL_FORMAT_3[key]}
    return dict(values)


def _from_format_4(values: Mapping[str, object]) -> dict[str, object]:
    """ARG's graphs read the actors' features as they were."""
    return {**values, _SIMILARITY_GRAPHS: False} if values.get("model.method") == "arg" else dict(values)
