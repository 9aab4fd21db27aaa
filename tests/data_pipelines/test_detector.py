import sys
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from data_pipelines.errors import InputError
from data_pipelines.footage.frame_array import FrameArray
from data_pipelines.footage.video import VideoBroke
from data_pipelines.tracking.detector import Detector
from data_pipelines.tracking.transformers_detector import TransformersDetector

# Frame n is filled with the grey n.
FOOTAGE = FrameArray(np.arange(1, 11, dtype=np.uint8)[:, None, None, None] * np.ones((1, 8, 8, 3), np.uint8))
SECONDS = np.arange(10) / 3


def box_at_the_grey(image):
    grey = image.getpixel((0, 0))[0]
    return [[grey, 0, grey + 5, 9, 0.9]]


class Batched:
    def __init__(self, name):
        self.name, self.batches = name, []

    def __call__(self, images):
        self.batches.append(len(images))
        return [box_at_the_grey(image) for image in images]


def lefts(detector, footage=FOOTAGE):
    scene = detector.run(footage, SECONDS).scene
    frames = scene.frames[scene.row_time].tolist()
    assert frames == scene.row_box[:, 0].tolist()
    return frames


def test_a_detect_gets_batches_and_is_cached_under_its_name(tmp_path):
    for name, batches in [("mine", [4, 4, 2]), ("mine", []), ("another", [4, 4, 2])]:
        detect = Batched(name)
        assert lefts(Detector(detect, 3, tmp_path)) == list(range(1, 11))
        assert detect.batches == batches


def test_a_function_of_one_image_is_never_cached(tmp_path):
    assert lefts(Detector(box_at_the_grey, 1, tmp_path)) == [1, 4, 7, 10]
    assert not list(tmp_path.iterdir())


def test_an_interrupted_run_goes_on_after_half_a_line(tmp_path):
    class Interrupted(Batched):
        def __call__(self, images):
            if self.batches:
                raise KeyboardInterrupt
            return super().__call__(images)

    with pytest.raises(KeyboardInterrupt):
        lefts(Detector(Interrupted("mine"), 3, tmp_path))
    (log,) = tmp_path.iterdir()
    log.write_text(log.read_text() + "\n[5, 8, 8, [[")
    assert lefts(Detector(detect := Batched("mine"), 3, tmp_path)) == list(range(1, 11))
    assert detect.batches == [4, 2]


def test_the_frames_before_a_break_are_all_detected():
    class Breaking(FrameArray):
        def read(self, frames, size=None):
            yield from super().read(frames[:6], size)
            if len(frames) > 6:
                raise VideoBroke(self.path, 6)

    assert lefts(Detector(Batched("mine"), 3), Breaking(FOOTAGE.frames)) == [1, 2, 3, 4, 5, 6]


def test_rows_of_another_width_are_refused():
    with pytest.raises(InputError, match=r"\[N, 5\], not \[5, 6\]"):
        Detector(lambda image: np.ones((5, 6))).run(FOOTAGE, SECONDS)


def test_loading_a_model_leaves_the_loggers_alone(monkeypatch):
    from huggingface_hub.utils import logging as hub_logging

    transformers, verbosity = mock.MagicMock(), hub_logging.get_verbosity()
    monkeypatch.setitem(sys.modules, "torch", mock.MagicMock())
    monkeypatch.setitem(sys.modules, "transformers", transformers)
    with pytest.raises(InputError, match="no class named person"):
        TransformersDetector("empty")([Image.new("RGB", (8, 8))])
    assert not transformers.logging.mock_calls and hub_logging.get_verbosity() == verbosity
