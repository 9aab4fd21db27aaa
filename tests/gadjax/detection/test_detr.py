"""The Flax DETR, on a tiny generated model for which the outputs of `transformers` are stored."""

import json
import shutil

import huggingface_hub
import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file, save_file

import gadjax
from data_pipelines.tracking.seam import FURNITURE, Detect, SizedDetect
from gadjax.detection import flax_detr
from gadjax.detection.checkpoint import detector_files, plain_detr
from tests.gadjax.detection.oracle import EXPECTED, IMAGES, detector, margins
from tests.margins import assert_all_hold
from tests.oracles.detr import recipe

CHAIR, TABLE, PERSON = 0, 2, 3


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return recipe.write_model(tmp_path_factory.mktemp("detr"))


@pytest.fixture(scope="module")
def detr(model):
    return detector(model)


@pytest.fixture
def changed(model, tmp_path):
    def changed(file="config.json", **settings):
        folder = shutil.copytree(model, tmp_path / "changed", ignore=shutil.ignore_patterns("*.safetensors"))
        (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | settings))
        return folder

    return changed


def test_the_outputs_agree_with_transformers(detr):
    assert_all_hold(margins(detr))


def test_people_and_furniture_are_those_that_transformers_finds(detr):
    assert isinstance(detr, Detect) and isinstance(detr, SizedDetect)
    for place, found in enumerate(detr.at_own_size(IMAGES)):
        rows = EXPECTED[f"found/{place}"]
        np.testing.assert_allclose(found.people, rows[rows[:, 5] == PERSON, :5], atol=0.01)
        furniture = rows[np.isin(rows[:, 5], [CHAIR, TABLE])]
        np.testing.assert_allclose(found.furniture[:, :5], furniture[:, :5], atol=0.01)
        names = [detr.config.labels[int(label)] for label in furniture[:, 5]]
        assert names and [FURNITURE[int(kind)] for kind in found.furniture[:, 5]] == names


def test_bfloat16_moves_the_boxes_a_little(model):
    boxes = np.array([boxes for _, boxes in detector(model, "bfloat16").outputs(IMAGES)])
    assert 1e-4 < np.median(abs(boxes - EXPECTED["boxes"])) < 0.01


def test_an_images_boxes_dont_depend_on_the_others(detr):
    (alone,), among_others = detr.at_own_size(IMAGES[1:]), detr.at_own_size(IMAGES[[0, 0, 1]])
    np.testing.assert_array_equal(alone.people, among_others[2].people)


def test_an_accelerators_batches_are_filled_up_and_cut_back(model, detr, monkeypatch):
    monkeypatch.setattr(flax_detr, "_FRAMES_ON_CPU", 2)
    order = [1, 0, 1]
    boxes = [boxes for _, boxes in detr.outputs(IMAGES[order])]
    np.testing.assert_allclose(boxes, EXPECTED["boxes"][order], rtol=0, atol=1e-4)


def test_a_whole_image_is_resized_and_its_boxes_are_in_its_own_pixels(detr, monkeypatch):
    _, height, width, _ = IMAGES.shape
    monkeypatch.setattr(flax_detr, "_SHORTER_SIDE", height)
    large = Image.fromarray(IMAGES[0]).resize((3 * width, 3 * height), Image.Resampling.NEAREST)
    (small,) = detr.at_own_size(np.asarray(large.resize((width, height), Image.Resampling.BILINEAR))[None])
    sure = small.people[small.people[:, 4] > 0.5]
    assert len(sure)
    np.testing.assert_allclose(detr([large])[0], sure * [3, 3, 3, 3, 1])


def test_the_name_follows_the_weights_and_the_precision_and_reads_no_weights(changed):
    folder = changed()
    (folder / "model.safetensors").write_bytes(b"some")
    first = detector(folder).name
    assert first == detector(folder).name != detector(folder, "bfloat16").name
    (folder / "model.safetensors").write_bytes(b"others")
    assert detector(folder).name != first
    with pytest.raises(gadjax.InputError, match="can't be read as safetensors"):
        detector(folder).at_own_size(IMAGES)


def test_a_video_is_detected_in_flax_and_a_second_run_loads_nothing(model, tmp_path, monkeypatch):
    def read():
        return gadjax.read_scene(video=IMAGES[[0] * 6], fps=3, detector=gadjax.Detector(model, cache=tmp_path))

    # One sure person stands in for the network's outputs, so that no further size is compiled.
    person = 10 * np.eye(5)[None, [PERSON]], np.array([[[0.5, 0.5, 0.2, 0.6]]])
    monkeypatch.setattr(flax_detr, "_detect", lambda graph, state, frames: person)
    first = read()
    monkeypatch.setattr(flax_detr, "load_detr", None)
    np.testing.assert_allclose(first.row_box[0], np.array([0.4, 0.2, 0.6, 0.8]) * [154, 75, 154, 75], atol=0.1)
    np.testing.assert_array_equal(read().row_box, first.row_box)


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("config.json", {"model_type": "conditional_detr"}),
        ("config.json", {"architectures": ["DetrForSegmentation"]}),
        ("config.json", {"dilation": True}),
        ("config.json", {"position_embedding_type": "learned"}),
        ("config.json", {"activation_function": "gelu"}),
        ("config.json", {"backbone_config": {"model_type": "resnet"}}),
        ("config.json", {"backbone_config": {"backbone": "convnext_tiny"}}),
        ("preprocessor_config.json", {"image_mean": [0.5, 0.5, 0.5]}),
    ],
)
def test_other_models_are_left_to_transformers(changed, file, settings):
    assert plain_detr(str(changed(file, **settings))) is None


def test_the_first_layout_of_config_json_is_read_too(changed):
    assert plain_detr(str(changed(backbone_config=None, backbone="resnet101"))).backbone == "resnet101"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"d_model": "wide"}, "'wide' for d_model"),
        ({"encoder_attention_heads": 5}, "must be a multiple"),
        ({"id2label": {"1": "person"}}, "numbered from 0"),
        ({"id2label": {"0": "cat"}}, "no class named person"),
        ({}, "has no model.safetensors"),
    ],
)
def test_a_faulty_folder_is_refused(changed, settings, message):
    with pytest.raises(gadjax.InputError, match=message):
        detector(changed(**settings)).at_own_size(IMAGES)


def test_weights_that_dont_fit_are_named(model, changed):
    tensors, folder = load_file(model / "model.safetensors"), changed()
    del tensors["model.decoder.layernorm.bias"]
    save_file(tensors, folder / "model.safetensors")
    with pytest.raises(gadjax.InputError, match=r"missing: model\.decoder\.layernorm\.bias"):
        detector(folder).at_own_size(IMAGES)


def test_the_hubs_cache_comes_first_and_without_a_network_the_error_says_what_to_do(monkeypatch, tmp_path):
    def unreachable(*arguments):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *arguments: str(tmp_path))
    assert detector_files("someone/model").path("config.json") == tmp_path
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *arguments: None)
    with pytest.raises(gadjax.InputError, match=r"(?s)facebook/detr-resnet-50.*--detector FOLDER"):
        gadjax.read_scene(video=IMAGES, fps=1)
