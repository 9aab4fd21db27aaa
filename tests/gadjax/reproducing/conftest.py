import json

import pytest

from gadjax.reproducing import running, staleness


def scores_of(run):
    """They tell the runs apart: F1 is a hundredth of the tokens, and a tenth of the seed more."""
    values = run.settings.by_key()
    f1 = values.get("model.tokens", 0) / 100 + run.settings.seed / 10
    scores = {"group_map_1.0": 100 * f1, "group_map_0.5": 50.0, "outlier_miou": 60.0, "f1": f1}
    return scores | {
        "official": {"group_map_1.0": 1.25},
        "distance_rule": {"group_map_1.0": 3.5},
        "everyone_alone": {"group_map_1.0": 0.0},
        "benchmark": "cafe",
        "data": "Café",
        "split": "test",
        "clips": 10,
        "synthetic": "generated" in run.settings.data.root,
        "notes": [],
        "seed": run.settings.seed,
        "parameters": 1_234_567,
        "seconds_per_clip": 0.25,
        "devices": "1 × cpu",
        "settings": {key: values.get(key) for key in ("model.kind", "model.backbone")},
    }


class Trainer:
    """It takes the place of training and scoring, and notes the runs that it is asked for."""

    def __init__(self):
        self.made = []
        self.before = lambda run: None

    def __call__(self, run, hooks, blur):
        assert run.needs is None or run.needs.is_finished()
        self.before(run)
        run.report.mkdir(parents=True)
        (run.report / "metrics.json").write_text(json.dumps(scores_of(run)))
        self.made.append(run)


@pytest.fixture
def trainer(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(running, "_make", trainer := Trainer())
    monkeypatch.setattr(staleness, "check_same_data", lambda runs: None)
    return trainer
