import csv
import shlex
from pathlib import Path

import pytest

from gadjax import train
from gadjax.reproducing.sweeps import swept_values
from tests.builders import failure


@pytest.mark.parametrize(
    ("key", "text", "values"),
    [
        ("seed", "0, 1,2", ["0", "1", "2"]),
        ("model.method", "arg,joint", ["arg", "joint"]),
        ("data.split", "view,place", ["view", "place"]),
        ("data.flip", "true,false", ["true", "false"]),
        ("data.fold", "none,0", ["none", "0"]),
        ("data.image_size", "(64,36), (128,72)", ["64,36", "128,72"]),
        ("train.rate_drops", "(),(5,9)", ["", "5,9"]),
        ("model.weights", "(imagenet),(random)", ["imagenet", "random"]),
        ("data.image_size", "64,36", None),
        ("data.image_size", "(64,36)", None),
        ("data.test", "a,b", None),
        ("data.root", "cafe, day 2", None),
    ],
)
def test_commas_make_a_sweep_unless_they_belong_to_the_value(key, text, values):
    assert swept_values("demo", {key: text}) == ({key: values} if values else {})


def test_a_sweep_has_a_row_for_each_combination_and_grows_without_repeats(trainer):
    sweep = "--config demo --config.data.image_size=64,36 --config.model.tokens=4,6"
    train.main(shlex.split(f"{sweep} --config.seed=0,1"))
    train.main(shlex.split(f"{sweep} --config.seed=0,1,2"))
    assert len(trainer.made) == 6
    with Path("runs/demo/sweep/table.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))[:2]
    assert [(row["run"], row["seeds"]) for row in rows] == [("model.tokens=4", "3"), ("model.tokens=6", "3")]
    assert [float(row["f1"]) for row in rows] == pytest.approx([0.14, 0.16])


def test_the_dry_runs_lines_make_the_sweep(trainer, capsys):
    train.main(["--config=demo", "--config.data.image_size=(64,36),(96,54)", "--dry-run"])
    for line in capsys.readouterr().out.splitlines():
        train.main(shlex.split(line)[4:])
    assert [run.settings.data.image_size for run in trainer.made] == [(64, 36), (96, 54)]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--config.train.learning_rate=0,001", "write one number without any"),
        ("--config.model.tokens=4,1", "model.tokens must be at least 2"),
        ("--config.model.token=4,8", "Did you mean model.tokens"),
        ("--config.seed=0,1 --export model", "for one run"),
        ("--dry-run", "go with a sweep"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(trainer, capsys, words, cause):
    status, message = failure(capsys, train.main, ["--config=demo", *shlex.split(words)])
    assert (status, trainer.made) == (2, [])
    assert cause in message
