"""The one input type: tracks, with pixels and labels where there are some."""

from data_pipelines.scene.fields import BODY_METRES, MOTION_LABELS, MOTIONS, UNKNOWN_FACING, Reading
from data_pipelines.scene.scene import Scene, truth_of

__all__ = ["BODY_METRES", "MOTIONS", "MOTION_LABELS", "UNKNOWN_FACING", "Reading", "Scene", "truth_of"]
