"""SigLIP against `transformers`, and files that are not a SigLIP's."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from data_pipelines.errors import InputError
from gadjax.naming.checkpoint import SiglipCheckpoint
from gadjax.naming.siglip import Siglip
from tests.oracles.siglip import recipe

EXPECTED = np.load(recipe.HERE / "expected.npz")


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("bfloat16", 5e-2)])
def test_images_agree_with_transformers(tiny_siglip, precision, tolerance):
    siglip = Siglip(SiglipCheckpoint(tiny_siglip), precision)
    images = np.stack([siglip.as_input(image) for image in recipe.images()])
    np.testing.assert_allclose(siglip.embed_images(images), EXPECTED["images"], atol=tolerance)


def test_tokens_and_texts_agree_with_transformers(tiny_siglip):
    siglip = Siglip(SiglipCheckpoint(tiny_siglip), "float32")
    np.testing.assert_array_equal(siglip.checkpoint.tokens(recipe.TEXTS), EXPECTED["tokens"])
    np.testing.assert_allclose(siglip.embed_texts(recipe.TEXTS), EXPECTED["texts"], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", '{"model_type": "clip"}', "is no SigLIP"),
        ("config.json", "[", "is not JSON"),
        ("config.json", json.dumps({"model_type": "siglip", "text_config": {"hidden_size": "a"}}), "needs a count"),
        ("preprocessor_config.json", '{"image_mean": [0.4, 0.4, 0.4]}', "is no SigLIP"),
        ("spiece.model", "text", "no SentencePiece model"),
        ("model.safetensors", "text", "can't be read as safetensors"),
        ("spiece.model", None, "the folder has no spiece.model"),
    ],
)
def test_other_files_are_refused(tmp_path, name, content, message):
    file = recipe.write_model(tmp_path) / name
    file.unlink() if content is None else file.write_text(content)
    with pytest.raises(InputError, match=message):
        SiglipCheckpoint(str(tmp_path))


def test_a_missing_weight_is_named(tmp_path):
    tensors = load_file(file := recipe.write_model(tmp_path) / "model.safetensors")
    del tensors["text_model.embeddings.position_embedding.weight"]
    save_file(tensors, file)
    with pytest.raises(InputError, match=r"missing: text_model\.embeddings\.position_embedding"):
        Siglip(SiglipCheckpoint(str(tmp_path))).embed_texts(["eating"])
