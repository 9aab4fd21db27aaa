"""Corrected names train a head, through the usual fine-tuning."""

import dataclasses
import json
import re

import numpy as np
import pytest

import gadjax
from gadjax import InputError, train
from gadjax.naming.crops import Crop
from gadjax.naming.features import stored_embeddings
from gadjax.naming.siglip import Siglip, open_siglip
from tests.builders import options_of, untrained
from tests.gadjax.naming import bands
from tests.gadjax.naming.bands import BLUE, GREEN, RED

SWAPPED = {"eating": "queueing", "queueing": "eating"}


def test_corrections_teach_the_names_and_leave_the_grouping(tiny_siglip, tmp_path, monkeypatch):
    bands.teach_colours(monkeypatch)
    bundled, scenes = gadjax.load(), tmp_path / "scenes"
    for name, colours in {"seen": (RED, BLUE, GREEN), "unseen": (GREEN, RED, BLUE)}.items():
        scene = bands.scene(colours)
        found = bundled.predict(scene, activities="eating, queueing", naming_model=tiny_siglip)
        gadjax.save_prediction(scenes / name, scene, found, overlay=False)
        labels = scenes / name / "groups.csv"
        labels.write_text(re.sub("|".join(SWAPPED), lambda name: SWAPPED[name[0]], labels.read_text()))

    settings = {
        "data.root": scenes,
        "data.test": "unseen",
        "data.records": tmp_path / "records",
        "model.kind": "naming",
    }
    settings |= {"model.naming_model": tiny_siglip, "model.embedding_width": 16}
    places = ["--workdir", str(tmp_path / "run"), "--export", str(tmp_path / "model")]
    train.main(["--config", "custom", *options_of(settings), "--config.train.learning_rate=2", *places])
    metrics = json.loads((tmp_path / "run" / "report" / "metrics.json").read_text())
    assert metrics["activity_accuracy"] == 100 and metrics["from_words"]["activity_accuracy"] == pytest.approx(100 / 3)
    assert metrics["exact_f1"] == metrics["starting_model"]["exact_f1"]

    model = gadjax.load(tmp_path / "model")
    named, plain = model.predict(scene), bundled.predict(scene)
    assert (model.activities, bands.names(named)) == (("eating", "queueing", "other"), ["other", "queueing", "eating"])
    assert [dataclasses.replace(group, activity="standing") for group in named.groups] == list(plain.groups)
    assert bands.names(model.predict(scene, activities="eating, queueing")) == ["other", "eating", "queueing"]

    del settings["model.kind"]
    again = untrained("custom", settings | {"train.init": tmp_path / "model"}, ["Queueing", "resting"])
    np.testing.assert_array_equal(again.network.change[:, 0], model.network.change[:, 1])
    assert not again.network.change[:, 1].any()


def test_a_head_cannot_change_the_grouping_models_size(tiny_siglip):
    with pytest.raises(InputError, match="width=48"):
        untrained("custom", {"model.kind": "naming", "model.naming_model": tiny_siglip, "model.width": 8})


def test_each_crop_is_embedded_once(tiny_siglip, tmp_path, monkeypatch):
    counts, usual = [], Siglip.embed_images
    monkeypatch.setattr(Siglip, "embed_images", lambda self, images: counts.append(len(images)) or usual(self, images))
    siglip, scene = open_siglip(tiny_siglip), bands.scene()
    red, blue = Crop(1, 0, 0, 20, 20), Crop(1, 200, 0, 220, 20)
    first = stored_embeddings(tmp_path, siglip, scene, [red])
    both = stored_embeddings(tmp_path, siglip, scene, [red, blue])
    assert counts == [1, 1] and (both[red] == first[red]).all()
    repainted = stored_embeddings(tmp_path, siglip, bands.scene((BLUE, RED, GREEN)), [red])
    np.testing.assert_array_equal(repainted[red], both[blue])
