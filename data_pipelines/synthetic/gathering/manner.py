"""People don't keep to a script exactly: they give way, sway and look about, and a tracker measures them badly."""

import dataclasses

import numpy as np
from jaxtyping import Complex, Float, Inexact

from data_pipelines.synthetic.gathering.script import SITTING, WALKING, Stage, Tracks
from data_pipelines.synthetic.room import as_complex

_PERSONAL_SPACE, _PERSONAL_SPACE_WALKING = 0.42, 0.55
_STILL_PROBABILITY = 0.2
_SWAY_STD, _SWAY_SECONDS = (0.01, 0.08), (1.5, 5)
_STEP_STD, _STEP_SECONDS = (0.02, 0.15), (6, 30)
_RESTLESSNESS, _SEATED_RESTLESSNESS = (0.4, 1.4), 0.35
_POSITION_STD = (0.005, 0.06)

_TURN_SECONDS, _TURN_TO_SPEAKER, _TURN_WHILE_WALKING, _FURTHEST_HEAD_TURN = (2, 12), (0.2, 1), 0.3, 1.4
_GLANCE_SECONDS, _GLANCE_SHARE, _GLANCE_STD = (1.5, 6), (0.02, 0.25), 1.2
_BIAS_STD, _DRIFT_STD, _DRIFT_SECONDS, _ANGLE_STD = (0.03, 0.4), (0.08, 0.6), (2, 15), (0.02, 0.4)
_LOST_HEAD_SHARE = (0.001, 0.08)


def enlivened(stage: Stage, tracks: Tracks) -> Tracks:
    tracks = dataclasses.replace(tracks, place=tracks.place + _fidgets(stage, tracks))
    tracks = dataclasses.replace(tracks, place=tracks.place + _giving_way(tracks))
    facing = tracks.facing + _turns_to_speaker(stage, tracks) + _glances(stage, tracks) + _angle_errors(stage, tracks)
    noise = as_complex(stage.rng.normal(0, stage.log_uniform(_POSITION_STD), (*tracks.place.shape, 2)))
    return dataclasses.replace(tracks, place=tracks.place + noise, facing=_wrapped(facing))


def _fidgets(stage: Stage, tracks: Tracks) -> Complex[np.ndarray, "T N"]:
    if stage.happens(_STILL_PROBABILITY):
        return np.zeros_like(tracks.place)
    sway, steps = stage.log_uniform(_SWAY_SECONDS), stage.log_uniform(_STEP_SECONDS)
    swaying = stage.log_uniform(_SWAY_STD) * (_drifting(stage, tracks, sway) + 1j * _drifting(stage, tracks, sway))
    stepping = _held(stage, tracks, steps, as_complex(stage.rng.normal(size=(*tracks.place.shape, 2))))
    temperament = stage.rng.uniform(*_RESTLESSNESS, tracks.place.shape[1])
    restlessness = temperament * np.where(tracks.motion == SITTING, _SEATED_RESTLESSNESS, 1)
    return restlessness * (swaying + stage.log_uniform(_STEP_STD) * stepping)


def _giving_way(tracks: Tracks) -> Complex[np.ndarray, "T N"]:
    """Two people who are too close each step back by half of the overlap, but a walker goes around someone still."""
    distances = tracks.distances()
    time, one, other = np.nonzero(distances < _PERSONAL_SPACE_WALKING)
    walks, other_walks = tracks.motion[time, one] == WALKING, tracks.motion[time, other] == WALKING
    space = np.where(walks != other_walks, _PERSONAL_SPACE_WALKING, _PERSONAL_SPACE)
    overlap = np.maximum(space - distances[time, one, other], 0)
    away = np.exp(1j * np.angle(tracks.place[time, one] - tracks.place[time, other]))
    shifts = np.zeros_like(tracks.place)
    np.add.at(shifts, (time, one), away * overlap * np.where(walks == other_walks, 0.5, walks))
    return shifts


def _turns_to_speaker(stage: Stage, tracks: Tracks) -> Float[np.ndarray, "T N"]:
    """Everyone turns towards the most talkative of the others in their group."""
    talk = _held(stage, tracks, stage.log_uniform(_TURN_SECONDS), stage.rng.random(tracks.place.shape, np.float32))
    is_other = ~np.eye(talk.shape[1], dtype=bool)
    is_partner = (tracks.group[:, :, None] == tracks.group[:, None]) & tracks.present[:, None] & is_other
    speaker = (is_partner * talk[:, None]).argmax(2)
    turn = _wrapped(np.angle(np.take_along_axis(tracks.place, speaker, 1) - tracks.place) - tracks.facing)
    share = stage.uniform(_TURN_TO_SPEAKER) * np.where(tracks.motion == WALKING, _TURN_WHILE_WALKING, 1)
    return is_partner.any(2) * share * turn.clip(-_FURTHEST_HEAD_TURN, _FURTHEST_HEAD_TURN)


def _glances(stage: Stage, tracks: Tracks) -> Float[np.ndarray, "T N"]:
    rng, shape = stage.rng, tracks.place.shape
    turns = rng.normal(0, _GLANCE_STD, shape) * (rng.random(shape) < stage.log_uniform(_GLANCE_SHARE))
    return _held(stage, tracks, stage.log_uniform(_GLANCE_SECONDS), turns)


def _angle_errors(stage: Stage, tracks: Tracks) -> Float[np.ndarray, "T N"]:
    rng, shape = stage.rng, tracks.place.shape
    bias = rng.normal(0, stage.uniform(_BIAS_STD), shape[1])
    drift = stage.uniform(_DRIFT_STD) * _drifting(stage, tracks, stage.log_uniform(_DRIFT_SECONDS))
    lost = rng.uniform(-np.pi, np.pi, shape) * (rng.random(shape) < stage.log_uniform(_LOST_HEAD_SHARE))
    return bias + drift + lost + rng.normal(0, stage.log_uniform(_ANGLE_STD), shape)


def _held(
    stage: Stage, tracks: Tracks, mean_seconds: float, values: Inexact[np.ndarray, "T N"]
) -> Inexact[np.ndarray, "T N"]:
    """Each person keeps one of their values for a random while, and then takes the next."""
    frames = len(tracks.place)
    changes = stage.rng.random(tracks.place.shape) < stage.seconds / frames / mean_seconds
    return np.take_along_axis(values, changes.cumsum(0) % frames, 0)


def _drifting(stage: Stage, tracks: Tracks, seconds: float) -> Float[np.ndarray, "T N"]:
    """Each person's noise runs straight between standard normal draws, which are this many seconds apart."""
    frames, people = tracks.place.shape
    knot, progress = np.divmod(np.linspace(0, stage.seconds / seconds, frames), 1)
    before, progress = knot.astype(int), progress[:, None]
    draws = stage.rng.normal(size=(before[-1] + 2, people))
    return (1 - progress) * draws[before] + progress * draws[before + 1]


def _wrapped(angle: Float[np.ndarray, "T N"]) -> Float[np.ndarray, "T N"]:
    return (angle + np.pi) % (2 * np.pi) - np.pi
