"""How the crops that a video can afford are shared among its episodes. The clock has no say, so results repeat."""

from collections.abc import Sequence

import numpy as np

from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene
from data_pipelines.scene.scene import USUAL_FPS

# On 2 cores a crop takes up to 0.3 s, and finding the people about 0.7 s for each second of video.
FIRST_CROPS, CROPS_PER_SECOND = 6, 0.5
CROPS_OF_AN_EPISODE = 3


def affordable_crops(scene: Scene, crops_per_second: float | None) -> int:
    seconds = int(np.ptp(scene.frames)) / (scene.fps or USUAL_FPS) if scene.clock is None else scene.seconds[-1]
    return FIRST_CROPS + int((crops_per_second or CROPS_PER_SECOND) * seconds)


def shared_frames(scene: Scene, groups: Sequence[Group], frames: Sequence[list[int]], crops: int) -> list[list[int]]:
    """Each episode keeps the first of its frames, so many in all.

    Each group's longest episode is served first, then the other episodes, and only then does any get a second.
    """
    lengths = [last - first for first, last in (span or (0, 0) for span in scene.spans(groups))]
    longest_first = sorted((place for place, own in enumerate(frames) if own), key=lambda place: -lengths[place])
    numbers, longest_of_group = Grouping(tuple(groups)).numbers, dict[int, int]()
    for place in longest_first:
        longest_of_group.setdefault(numbers[place], place)
    in_order = [*dict.fromkeys([*longest_of_group.values(), *longest_first])]
    turns = [place for turn in range(CROPS_OF_AN_EPISODE) for place in in_order if turn < len(frames[place])]
    counts = np.bincount(np.array(turns[:crops], int), minlength=len(groups))
    return [own[:count] for own, count in zip(frames, counts, strict=True)]
