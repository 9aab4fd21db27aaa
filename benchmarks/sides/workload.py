"""Every side is given the same work, and answers in the same terms."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

Platform = Literal["cpu", "gpu"]


@dataclass(frozen=True)
class Workload:
    """The defaults are the Café paper's sizes."""

    job: Literal["training", "inference", "score_clip", "crops"]
    """In inference the clip is already on the device, as the baselines' always is. score_clip starts from the host."""
    platform: Platform
    size: tuple[int, int] = (1280, 720)
    frames: int = 5
    batch: int = 16
    micro_batch: int = 4
    overrides: Mapping[str, object] = field(default_factory=dict)
    """These change gadjax's config."""
    dinov2: str | None = None
    """With the name of one, gadjax runs ProGraD on it, and the peers run it in place of the ResNet."""
    warm_up_calls: int = 2

    @property
    def clips(self) -> int:
        return self.batch if self.job == "training" else 1

    @property
    def frames_at_once(self) -> int:
        """On a CPU, large frames are quickest one by one. In training, BatchNorm must see a micro-batch together."""
        return self.micro_batch * self.frames if self.job in ("training", "crops") else 1

    def random_frames(self) -> np.ndarray:
        width, height = self.size
        return np.random.default_rng(0).integers(256, size=(self.clips, self.frames, height, width, 3), dtype=np.uint8)


class Device(NamedTuple):
    """A library reports this itself, in the process that does the work."""

    platform: str
    name: str
    library: str


class Side(NamedTuple):
    device: Device
    work: Callable[[], object]
    """It returns once the device has finished."""
    profile: Callable[[Callable[[], object], Path], None] | None = None
    """It traces a call into a `.json.gz` file, which Perfetto opens."""
