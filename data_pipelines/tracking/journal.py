"""What is seen frame by frame is gathered into a whole video's detections. No pixels are kept."""

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.camera.path import CameraPath
from data_pipelines.camera.similarity import Similarity, identity
from data_pipelines.scene import Scene
from data_pipelines.tracking.detections import Detections, Pieces
from data_pipelines.tracking.following.colours import COLOUR_FEATURES
from data_pipelines.tracking.seam import ScoredBoxes
from data_pipelines.tracking.watching import NO_PIECE, Sighting, WatchedFrame


class Journal:
    def __init__(self) -> None:
        self._frames: list[int] = []
        self._steps: list[Similarity] = []
        self._cuts: list[int] = []
        self._looked_at: list[int] = []
        self._people: list[ScoredBoxes] = []
        self._pieces: list[Int[np.ndarray, " N"]] = []
        self._sure_pieces: set[int] = set()
        self._colours: dict[int, Float[np.ndarray, " D"]] = {}
        self._furniture: list[Float[np.ndarray, "M 7"]] = []

    def add(self, seen: WatchedFrame) -> None:
        self._frames.append(seen.frame)
        self._steps.append(identity() if seen.motion is None else seen.motion.camera)
        if seen.motion is not None and seen.motion.is_cut:
            self._cuts.append(seen.frame)
        if seen.sighting is not None:
            self._looked_at.append(seen.frame)
            self._add_people(seen.sighting)
        if seen.furniture is not None and len(seen.furniture):
            self._furniture.append(np.insert(seen.furniture, 0, seen.frame, axis=1))

    def _add_people(self, sighting: Sighting) -> None:
        """Most pieces end without ever having a sure box, and their colours are forgotten at once."""
        last_pieces = set(self._pieces[-1].tolist()) if self._pieces else set()
        for piece in last_pieces - set(sighting.piece.tolist()) - self._sure_pieces:
            self._colours.pop(piece, None)
        self._people.append(sighting.people)
        self._pieces.append(sighting.piece)
        self._sure_pieces.update(sighting.piece[sighting.is_sure & (sighting.piece != NO_PIECE)].tolist())
        if sighting.colours is not None:
            for piece, colours in zip(sighting.piece.tolist(), sighting.colours, strict=True):
                if piece != NO_PIECE:
                    self._colours[piece] = colours + self._colours.get(piece, 0)

    def camera(self) -> CameraPath | None:
        path = CameraPath.from_steps(self._frames, self._steps)
        return path if path.moves else None

    def pieces(self) -> Pieces:
        """Only those that have a sure box are kept."""
        kept, piece = sorted(self._sure_pieces), np.concatenate([np.zeros(0, int), *self._pieces])
        of_box = np.where(np.isin(piece, kept), np.searchsorted(kept, piece), NO_PIECE)
        unseen = np.zeros(COLOUR_FEATURES, np.float32)  # beyond where a video broke
        colours = np.array([self._colours.get(one, unseen) for one in kept]) if self._colours else None
        return Pieces(of_box, colours, np.array(self._cuts, int))

    def detections(self, name: str, sure: float, notes: tuple[str, ...]) -> Detections:
        """Their scene has all the frames that were followed, so the tracks get boxes between the detector's too."""
        rows = np.concatenate([np.zeros((0, 5)), *self._people])
        frames, looked_at, people = np.array(self._frames, int), np.array(self._looked_at, int), np.arange(len(rows))
        row_time = np.repeat(frames.searchsorted(looked_at), [*map(len, self._people)] or 0)
        scene = Scene(
            name, tuple(people.tolist()), frames, row_time, people, rows[:, :4], notes=notes, camera=self.camera()
        )
        furniture = np.concatenate([np.zeros((0, 7)), *self._furniture])
        return Detections(scene, rows[:, 4], sure, self.pieces(), furniture, looked_at)
