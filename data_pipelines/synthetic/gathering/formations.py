"""People who talk stand on an arc around the space that they share, which is Kendon's F-formation."""

import cmath
import math
from dataclasses import dataclass

from data_pipelines.synthetic.gathering.script import STANDING, Pose, Stage

SPACING = (0.5, 0.9)
_SPACING_FACTOR, _RAGGEDNESS, _ELONGATION = (0.85, 1.15), (0.05, 0.3), (1, 1.3)
# A pair is face to face on a whole circle, in an L on half of one, and side by side on a quarter.
_RING_SHARE, _OPEN_SHARE = (0.7, 1.1), (0.25, 0.6)
_EXTRA_SPACING_OF_FEW = 0.7
_NEAREST_TO_FOCUS, _FURTHEST_FROM_FOCUS = 0.3, 1.2
_SECOND_ROW_PROBABILITY, _FRONT_ROW, _SECOND_ROW_DEPTH = 0.35, (4, 5), 0.55
_PRESENTER_PROBABILITY, _PRESENTER_BEYOND_FOCUS = 0.5, 0.15


@dataclass(frozen=True)
class Formation:
    """A formation keeps its style while people join and leave."""

    spacing: float
    share_of_circle: float
    raggedness: float
    elongation: complex
    front_row: float
    has_presenter: bool

    @classmethod
    def drawn(cls, stage: Stage, spacing: float, is_open: bool) -> "Formation":
        """An open formation faces a poster, a table or a wall."""
        return cls(
            spacing=spacing * stage.uniform(_SPACING_FACTOR),
            share_of_circle=min(stage.uniform(_OPEN_SHARE if is_open else _RING_SHARE), 1),
            raggedness=stage.uniform(_RAGGEDNESS),
            elongation=stage.uniform(_ELONGATION) * stage.direction(),
            front_row=stage.count(_FRONT_ROW) if stage.happens(_SECOND_ROW_PROBABILITY) else math.inf,
            has_presenter=is_open and stage.happens(_PRESENTER_PROBABILITY),
        )

    def poses(self, stage: Stage, size: int, focus: complex, side: complex, group: int) -> list[Pose]:
        """Everyone faces the focus, and the middle of the arc is on this side of it."""
        if size == 1:
            return [Pose(focus, cmath.phase(-side), group, STANDING)]
        poses = []
        for slot in self._slots(size):
            offset = side * self._elongated(slot) + stage.direction() * stage.uniform((0, self.raggedness))
            poses.append(Pose(focus + offset, cmath.phase(-offset), group, STANDING))
        return poses

    def _slots(self, size: int) -> list[complex]:
        has_presenter = self.has_presenter and size > 2
        audience = size - has_presenter
        front = int(min(audience, self.front_row))
        spacing = self.spacing * (1 + _EXTRA_SPACING_OF_FEW / size * self.share_of_circle)
        narrowest_step = 2 * math.asin(spacing / (2 * _FURTHEST_FROM_FOCUS))
        step = max(math.tau * self.share_of_circle / front, narrowest_step)
        radius = max(spacing / (2 * math.sin(step / 2)), _NEAREST_TO_FOCUS)
        slots = [cmath.rect(radius, step * (place - (front - 1) / 2)) for place in range(front)]
        # The second row looks through the gaps in the first.
        gaps = range(audience - front)
        slots += [cmath.rect(radius + _SECOND_ROW_DEPTH, step * (gap + 1 - front / 2)) for gap in gaps]
        return [*slots, complex(-_PRESENTER_BEYOND_FOCUS, spacing / 2)] if has_presenter else slots

    def _elongated(self, slot: complex) -> complex:
        factor, axis = math.sqrt(abs(self.elongation)), self.elongation / abs(self.elongation)
        along_axis = slot / axis
        return axis * complex(along_axis.real * factor, along_axis.imag / factor)
