"""The attention maps of both transformers, and their pictures in a report."""

import base64
import dataclasses
import io

import numpy as np
import pytest
from flax import nnx
from PIL import Image

from data_pipelines.dataset import DataSet
from data_pipelines.footage.frame_array import FrameArray
from data_pipelines.scene import Scene
from gadjax import InputError, experiment
from gadjax.evaluation.of_predictions import score_predictions
from gadjax.models.activity.attention_maps import AttentionMaps
from gadjax.models.activity.decoding import ClipScores
from gadjax.models.activity.methods.attention import Attention
from gadjax.report.attention import attention_examples
from gadjax.report.templates import fill_template
from tests.builders import ACTIVITIES, grouping, tiny_model
from tests.gadjax.models.activity import prograd_oracle as oracle


def test_a_layers_weights_are_those_that_mix_its_values():
    """With one-hot values that pass through unchanged, each head's result is its weights."""
    rng, attention = np.random.default_rng(0), Attention(8, 2, "float32", nnx.Rngs(0))
    attention.kernel[...] = np.hstack([rng.standard_normal((8, 16), np.float32), np.eye(8, dtype=np.float32)])
    attention.bias[...] = np.concatenate([rng.standard_normal(16, np.float32), np.zeros(8, np.float32)])
    attention.output.kernel[...] = np.eye(8, dtype=np.float32)
    queries, keys, bias = (rng.standard_normal(shape, np.float32) / 3 for shape in [(1, 3, 8), (1, 4, 8), (3, 4)])
    values, visible = np.tile(np.eye(4, dtype=np.float32), (1, 1, 2)), np.array([[[True, False, True, True]]])

    @nnx.jit
    def both(attention):
        mixed = attention(queries, keys, values, nnx.Dropout(0), visible, bias)
        return attention.weights(queries, keys, visible, bias), mixed.reshape(1, 3, 2, 4).swapaxes(1, 2)

    np.testing.assert_allclose(*both(attention), atol=1e-6)


def test_prograds_maps_come_with_the_released_scores(tmp_path):
    clip = oracle.CLIPS["cafe"][oracle.UNPADDED]
    maps = oracle.load_model(oracle.released_tensors(), tmp_path).attention_maps(clip["frames"], clip["boxes"])
    np.testing.assert_allclose(maps.scores.membership, oracle.EXPECTED["cafe/membership"][oracle.UNPADDED], atol=1e-3)
    assert maps.tokens_to_frame.shape == (5, 1, 4, 7, 9, 14) and maps.actors_to_frame.shape == (5, 1, 4, 14, 9, 14)
    assert maps.extent == (14 * 14 / 208, 9 * 14 / 128)


@pytest.fixture(scope="module")
def model():
    return tiny_model(model__layers=2, model__frames=3)


def frames_and_boxes():
    """Of four people, the third is absent from the second frame."""
    rng = np.random.default_rng(0)
    frames, corners = rng.integers(256, size=(2, 32, 48, 3), dtype=np.uint8), rng.uniform(0, 16, (2, 4, 2))
    boxes = np.concatenate([corners, corners + 15], axis=-1)
    boxes[1, 2] = np.nan
    return frames, boxes


def test_absent_people_and_padded_frames_have_no_attention(model):
    frames, boxes = frames_and_boxes()
    maps = model.attention_maps(frames, boxes)
    assert maps.times.tolist() == [0, 1] and maps.tokens_to_actors.shape == (2, 2, 2, 3, 4)
    np.testing.assert_allclose(maps.tokens_to_frame.sum((-2, -1)), np.ones((2, 2, 2, 3)), atol=1e-5)
    np.testing.assert_allclose(maps.tokens_to_actors.sum(-1), 1, atol=1e-5)
    present = np.broadcast_to(~np.isnan(boxes[:, None, None, :, 0]), (2, 2, 2, 4))
    np.testing.assert_allclose(maps.actors_to_frame.sum((-2, -1)), present, atol=1e-5)
    np.testing.assert_array_equal(maps.tokens_to_actors.any(-2), present)


def test_a_models_report_has_a_picture_of_each_group(model, tmp_path):
    (frames, boxes), groups = frames_and_boxes(), grouping(((0, 1), ACTIVITIES[0]), ((2, 3), ACTIVITIES[1]))
    clip = Scene.from_boxes("1/0", boxes, image_size=(48, 32), truth=groups)
    data = DataSet("", "groups", ACTIVITIES, {"test": [dataclasses.replace(clip, footage=FrameArray(frames))]})
    experiment._report(tmp_path, model, score_predictions(data, "test", [groups]), (), blur=False)
    assert (tmp_path / "report.html").read_text().count("data:image/png") == 2


def test_a_model_without_such_layers_says_so():
    model = tiny_model(model__backbone="none", model__grouping_attention=False)
    assert not model.attends_to_frames
    with pytest.raises(InputError, match="Attention maps need"):
        model.attention_maps(np.zeros((2, 32, 48, 3), np.uint8), np.tile([1, 1, 9, 9], (2, 1, 1)))


def pictures(blur):
    """Token 1 is the group of the two in the top left quarter. It looks only there, in the last layer."""
    frames = np.random.default_rng(0).integers(256, size=(1, 90, 180, 3), dtype=np.uint8)
    boxes = np.float32([[[0, 0, 45, 45], [45, 0, 90, 45], [120, 50, 150, 85]]])
    clip = Scene.from_boxes("<b>", boxes, image_size=(180, 90), truth=grouping(outliers=(0, 1, 2)))
    weights = np.full((1, 2, 1, 2, 2, 2), 0.25)
    weights[0, -1, 0, 1] = [[1, 0], [0, 0]]
    scores = ClipScores(np.array([[0.1, 0.2, 0.9], [0.9, 0.8, 0.1]]), None, None, None)
    maps = AttentionMaps(np.array([0]), weights, None, None, (1.0, 1.0), scores)
    clip = dataclasses.replace(clip, footage=FrameArray(frames))
    return attention_examples([clip, clip], [grouping(), grouping(((0, 1), "<i>"))], lambda clip: maps, blur)


def decoded(text):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(text))), float)


def test_a_groups_picture_shows_its_own_token():
    ((_, (gaze,)),) = drawn = pictures(blur=False)
    assert (gaze.weight_on_members, gaze.area_of_members, len(gaze.boxes)) == (1, 0.25, 2)
    assert (decoded(gaze.png)[..., 0] > 200).tolist() == [[True, False], [False, False]]
    page = fill_template("attention.html.jinja", attention=drawn)
    assert "get 100% of the attention, on 25%" in page and "&lt;i&gt;" in page and "Clip &lt;b&gt;" in page


def test_heads_are_blurred_under_the_map():
    plain, blurred = (decoded(pictures(blur)[0].example.jpeg)[20:100, 20:160] for blur in (False, True))
    assert blurred.std() < plain.std() / 4
