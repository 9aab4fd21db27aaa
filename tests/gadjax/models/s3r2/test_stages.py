"""S3R2's two stages are one run."""

import contextlib

import jax
import numpy as np
import pytest
from flax import nnx

import gadjax
from data_pipelines.synthetic.crowd import generate_crowd
from gadjax.experiment import run_experiment
from gadjax.models.s3r2.trunk import RecoveryNetwork
from gadjax.storage.arrays import named_arrays
from gadjax.storage.checkpoints import restore_network
from gadjax.storage.workdir import Workdir
from gadjax.training.errors import Terminated
from gadjax.training.hooks import Hooks
from gadjax.training.log import read_log
from tests.builders import settings_for, write_crowd_folder


def test_a_stopped_first_stage_resumes_and_the_second_starts_from_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(jax, "devices", lambda *_: jax.local_devices()[:1])
    write_crowd_folder(tmp_path / "scenes" / "a", generate_crowd(10, 9, presence=1))
    changes = {"data.format": "scenes", "data.root": tmp_path / "scenes", "data.test": (), "train.log_every": 1}
    # At a rate of 0, stage 2 keeps the weights that it is given.
    changes |= {"pretraining.steps": 2, "train.steps": 1, "train.learning_rate": 0, "train.optimiser": "sgd"}
    settings, workdir = settings_for("s3r2", changes), Workdir(tmp_path / "run")
    with pytest.raises(Terminated):
        run_experiment(settings, workdir, Hooks(stop_requests=lambda: contextlib.nullcontext(lambda: True)))
    run_experiment(settings, workdir, Hooks())
    assert "Resuming from step 1" in "".join(capsys.readouterr())
    assert [[entry["step"] for entry in read_log(one.log)] for one in (workdir.pretraining, workdir)] == [[1, 2], [1]]
    assert read_log(workdir.log)[0]["gradient_norm"] > 0

    restore_network(workdir.pretraining, first := nnx.eval_shape(lambda: RecoveryNetwork(False, nnx.Rngs(0))))
    trunks = (named_arrays(nnx.state(one.trunk, nnx.Param)) for one in (gadjax.load(workdir.path).network, first))
    np.testing.assert_equal(*map(jax.device_get, trunks))
