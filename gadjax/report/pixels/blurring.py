"""Whoever writes pixels gets them from a scene's footage, so blurring that footage blurs them all."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from jaxtyping import Float
from PIL import Image

from data_pipelines.footage.base import FRAME_FOLDER, Footage, Size, digest, played
from data_pipelines.footage.frame_folder import FrameFolder
from data_pipelines.footage.video import Video, VideoBroke
from data_pipelines.formats.tracks import read_boxes
from data_pipelines.scene import Scene
from gadjax.report.canvas import Canvas
from gadjax.report.pixels.encoding import recorded
from gadjax.report.pixels.heads import Heads, head_regions
from gadjax.report.pixels.smearing import smeared

BLUR_NOTE = "Heads are blurred where people were tracked. Anyone whom the detector or the tracks miss stays visible."
BLURRED_VIDEO = "video.mp4"


def blurred(image: Image.Image, boxes: Float[np.ndarray, "N 4"]) -> Image.Image:
    """This returns a copy with these people's heads blurred. The boxes are corners in the image's pixels."""
    return smeared(image, head_regions(boxes, image.width))


def with_heads_blurred(scene: Scene) -> Scene:
    """Ground positions don't say where the heads are, so such a scene loses its pixels."""
    if scene.footage is None or isinstance(scene.footage, BlurredFootage):
        return scene
    if scene.on_ground:
        return dataclasses.replace(scene, footage=None)
    return dataclasses.replace(scene, footage=BlurredFootage(scene.footage, scene))


def shown_from_copy(scene: Scene, folder: Path) -> Scene:
    """A later `render` has only the blurred copy in this folder. Drawing on that now too gives the same files."""
    if not isinstance(footage := scene.footage, BlurredFootage):
        return scene
    copy: Footage
    if (folder / BLURRED_VIDEO).exists():
        copy = Video(folder / BLURRED_VIDEO, footage.numbers[0])
    elif (folder / FRAME_FOLDER).exists():
        copy = FrameFolder.numbered(folder / FRAME_FOLDER, first_frame=0)
    else:
        return scene
    is_whole = len(copy.numbers) == len(footage.numbers)
    return dataclasses.replace(scene, footage=dataclasses.replace(footage, source=copy)) if is_whole else scene


@dataclass(frozen=True, eq=False)
class BlurredFootage:
    """This is `Footage` in which the heads of a scene's people are blurred, in tracked frames and all others."""

    source: Footage
    scene: Scene

    @property
    def path(self) -> Path:
        """It is the source's, whose file is not blurred."""
        return self.source.path

    @property
    def numbers(self) -> Sequence[int]:
        return self.source.numbers

    def version(self, frames: Sequence[int]) -> str:
        return digest(["blurred", self.source.version(frames)])

    def copy_to(self, folder: Path) -> str:
        """A video is encoded again, without its sound and tags. Of a damaged one, the copy has the readable part."""
        if isinstance(self.source, Video):
            with contextlib.suppress(VideoBroke):
                for _ in recorded_footage(folder / BLURRED_VIDEO, self, self.scene.fps):
                    pass
            return BLURRED_VIDEO
        (folder / FRAME_FOLDER).mkdir()
        for number, image in zip(self.numbers, self.read(self.numbers), strict=True):
            image.save(folder / FRAME_FOLDER / f"{number:06}.jpg", quality=95)
        return FRAME_FOLDER

    def play(self) -> Iterator[tuple[int, av.VideoFrame]]:
        return played(self)

    def read(self, frames: Sequence[int], size: Size | None = None) -> Iterator[Image.Image]:
        heads = self.heads()
        for frame, image in zip(frames, self.source.read(frames, size), strict=True):
            yield smeared(image, heads(frame) * self.scale_to(image.size))

    def heads(self) -> Callable[[int], Float[np.ndarray, "N 4"]]:
        """The function gives a frame's regions to blur, and is quickest for rising frames."""
        finders = [Heads(scene) for scene in self._everyone]
        return lambda frame: np.unique(np.concatenate([finder.at(frame) for finder in finders]), axis=0)

    @functools.cached_property
    def _everyone(self) -> list[Scene]:
        """A `gt.txt` has boxes that the scene leaves out: ignored people, cyclists and people who don't move."""
        scene, file = self.scene, self.scene.reading.file
        if file is None or file.name != "gt.txt" or not file.is_file():
            return [scene]
        listed = read_boxes(file, columns=scene.reading.columns, with_ignored=True)
        if not isinstance(listed, Scene):
            return [scene]
        return [scene, dataclasses.replace(listed, image_size=scene.image_size, fps=scene.fps, panorama=scene.panorama)]

    def scale_to(self, size: Size) -> Float[np.ndarray, " 4"]:
        return np.tile(np.divide(size, self.scene.size_of_image()), 2)


def recorded_footage(path: Path, footage: Footage, fps: float | None) -> Generator[tuple[int, Canvas]]:
    """This is `recorded` for any footage. It blurs on the canvas, which spares each frame a trip through RGB."""
    if not isinstance(footage, BlurredFootage):
        yield from recorded(path, footage, fps)
        return
    heads = footage.heads()
    with contextlib.closing(recorded(path, footage.source, fps)) as canvases:
        for number, canvas in canvases:
            canvas.blur(heads(number) * footage.scale_to(canvas.size))
            yield number, canvas
