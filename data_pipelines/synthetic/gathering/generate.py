"""A gathering is one setting, or two side by side, with people who pass through."""

import dataclasses
from collections.abc import Callable

import numpy as np
from jaxtyping import Complex

from data_pipelines.scene import Scene
from data_pipelines.synthetic.gathering.conversations import conversations
from data_pipelines.synthetic.gathering.labels import clear_groups, episodes
from data_pipelines.synthetic.gathering.manner import enlivened
from data_pipelines.synthetic.gathering.script import WALKING, Actor, Stage, Tracks, perform
from data_pipelines.synthetic.gathering.seating import benches, tables
from data_pipelines.synthetic.gathering.service import counter, queue
from data_pipelines.synthetic.gathering.walkers import passers_by, square, tour

_FPS, _SECONDS = 2, (40, 120)
_SETTING_WEIGHTS: dict[Callable[[Stage, int], list[Actor]], float] = {
    conversations: 0.5,
    counter: 0.12,
    queue: 0.1,
    benches: 0.07,
    tables: 0.07,
    square: 0.11,
    tour: 0.03,
}
_MOST_PEOPLE = 20
_TWO_SETTINGS_PROBABILITY, _BETWEEN_SETTINGS = 0.2, (1.2, 5)
_PASSERS_BY_PROBABILITY, _PASSERS_BY = 0.45, (1, 6)


def generate_gathering(rng: np.random.Generator) -> Scene:
    """The scene is named after its settings."""
    stage = Stage(rng, seconds=int(rng.integers(*_SECONDS, endpoint=True)))
    seconds = np.arange(stage.seconds * _FPS) / _FPS
    count = 1 + stage.happens(_TWO_SETTINGS_PROBABILITY)
    settings = [list(_SETTING_WEIGHTS)[stage.size(list(_SETTING_WEIGHTS.values())) - 1] for _ in range(count)]
    tracks, *others = (_turned(stage, perform(setting(stage, _MOST_PEOPLE // count), seconds)) for setting in settings)
    for other in others:
        shift = _landmarks(tracks).real.max() - _landmarks(other).real.min() + stage.uniform(_BETWEEN_SETTINGS)
        tracks = tracks.beside(dataclasses.replace(other, place=other.place + shift))
    if stage.happens(_PASSERS_BY_PROBABILITY):
        passing = passers_by(stage, stage.count(_PASSERS_BY), _landmarks(tracks).tolist())
        tracks = tracks.beside(perform(passing, seconds))
    name = "+".join(setting.__name__ for setting in settings)
    return _scene(name, enlivened(stage, _of_those_seen(tracks)))


def _turned(stage: Stage, tracks: Tracks) -> Tracks:
    turn = stage.direction()
    place = turn * (tracks.place - _landmarks(tracks).mean())
    return dataclasses.replace(tracks, place=place, facing=tracks.facing + np.angle(turn))


def _landmarks(tracks: Tracks) -> Complex[np.ndarray, " S"]:
    """These are the places where people stay, or where they walk if nobody does."""
    stays = tracks.present & (tracks.motion != WALKING)
    return tracks.place[stays if stays.any() else tracks.present]


def _of_those_seen(tracks: Tracks) -> Tracks:
    is_seen = tracks.present.any(0)
    return Tracks(*(column[:, is_seen] for column in vars(tracks).values()))


def _scene(name: str, tracks: Tracks) -> Scene:
    place = np.where(tracks.present, tracks.place, np.nan)
    boxes = np.stack([place.real, place.imag] * 2, axis=-1)
    return Scene.from_boxes(
        name,
        boxes,
        fps=float(_FPS),
        on_ground=True,
        truth=episodes(tracks),
        row_angle=tracks.facing[tracks.present],
        row_group=clear_groups(tracks, _FPS)[tracks.present],
        row_motion=tracks.motion[tracks.present],
    )
