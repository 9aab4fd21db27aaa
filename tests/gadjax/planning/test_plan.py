"""The command. Without the plan extra, CPU devices stand in for the cards, and the real compile is skipped."""

import dataclasses
import importlib.util
import json
import os
import subprocess
import sys

import jax
import pytest

from gadjax import plan
from gadjax.planning import planner
from gadjax.planning.cards import CARDS
from gadjax.planning.compiler import CompiledProgram
from gadjax.planning.counts import Counts
from gadjax.planning.summary import summary_lines
from tests.builders import ROOT, TINY, failure, options_of, settings_for

SMALL_CROWD = {"model.members": 1, "model.rounds": 0, "train.batch_size": 6, "train.micro_batch_size": 1}


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.setattr(planner, "absent_devices", lambda card, count: jax.devices()[:count])

    def run(*options):
        plan.main(["--config", "crowd", *options_of(SMALL_CROWD), "--out", str(tmp_path), "--devices", "2", *options])
        return json.loads((tmp_path / "plan.json").read_text())

    return run


def test_a_plan_holds_each_module_as_often_as_it_runs_and_replaces_only_itself(run, tmp_path, capsys, monkeypatch):
    (tmp_path / "notes.txt").write_text("mine")
    record = run("--epoch-size", "60", "--timing")
    assert {name: module["runs"] for name, module in record["modules"].items()} == {
        "differentiate": 3,
        "add": 2,
        "update": 1,
    }
    assert (tmp_path / "step.hlo").read_text().count("HloModule ") == 6
    assert set(record["scoring"]) == {"describe", "judge"}
    bound, timing = record["lower_bound"], record["timing"]
    assert bound["steps"] == 1300 and bound["run_seconds"] == pytest.approx(1300 * bound["step_seconds"])
    assert timing["devices"] == 2 and 0 < timing["fastest_step_seconds"] <= timing["step_seconds"]
    assert record["fits"] and record["estimate"]["largest_micro_batch"] == 6
    printed = capsys.readouterr().out
    assert "It fits" in printed and "Lower bound" in printed and "Timed on 2 × cpu" in printed

    monkeypatch.setitem(CARDS, "h100", dataclasses.replace(CARDS["h100"], memory_bytes=1000))
    record = run()
    assert not record["fits"] and record["estimate"]["largest_micro_batch"] is None
    assert record["timing"] is None and record["lower_bound"]["run_seconds"] is None
    printed = capsys.readouterr().out
    assert "It does not fit" in printed and "--epoch-size" in printed
    assert {path.name for path in tmp_path.iterdir()} == {"notes.txt", "plan.json", "step.hlo"}

    (tmp_path / "step.hlo").write_text("edited")
    assert "step.hlo was edited" in failure(capsys, run)[1]


def test_no_bound_is_given_where_a_run_would_fuse_attention_that_the_plan_cannot(monkeypatch):
    program = CompiledProgram("", Counts(bytes_moved=47_745 * 10**9, bytes_beyond_cache=10**13), 0, 0, 0)
    monkeypatch.setattr(planner, "absent_devices", lambda card, count: jax.devices()[:count])
    monkeypatch.setattr(planner, "compile_for", lambda card, lowered: program)
    step = dict.fromkeys(["differentiate", "update"], planner.Repeated(program, 1))
    monkeypatch.setattr(planner, "_compile_step", lambda *_: step)

    def summary(precision):
        settings = settings_for("prograd_demo", {"model.precision": precision})
        return "\n".join(summary_lines(planner.make_plan(settings, CARDS["h100"], 1, 100, times=False)))

    fused, in_blocks = summary("auto"), summary("float32")
    assert "95500 GB moved" in fused and "fused kernel" in fused and "bound," not in fused
    assert "at least 5970 ms" in in_blocks and "fused kernel" not in in_blocks


@pytest.mark.parametrize(("name", "text"), [("plan.json", '{"trip": "Rome"}'), ("plan.json", "[]"), ("step.hlo", "")])
def test_someone_elses_file_stays(run, name, text, tmp_path, capsys):
    (tmp_path / name).write_text(text)
    status, message = failure(capsys, run)
    assert status == 2 and f"{name} was edited, or is not" in message and (tmp_path / name).read_text() == text


@pytest.mark.parametrize("options", [["--devices", "0"], ["--device", "abacus"], ["--epoch-size", "-1"]])
def test_bad_options_are_refused(run, options, capsys):
    status, message = failure(capsys, run, *options)
    assert status == 2 and options[0] in message


def test_without_the_extra_it_says_what_to_install(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(sys.modules, "jax_cuda13_plugin", None)
    status, message = failure(capsys, plan.main, ["--config", "cafe", "--out", str(tmp_path / "plan")])
    assert status == 2 and 'pip install "gadjax[plan]"' in message and not (tmp_path / "plan").exists()


@pytest.mark.skipif(not importlib.util.find_spec("jax_cuda13_plugin"), reason="it needs the plan extra")
def test_a_small_activity_model_compiles_for_two_h100s(tmp_path):
    options = options_of(TINY | {"model.precision": "auto", "train.batch_size": 4, "train.micro_batch_size": 2})
    command = [sys.executable, "-m", "gadjax", "plan", "--config", "demo", *options, "--devices", "2", "--no-timing"]
    printed = subprocess.run([*command, "--out", tmp_path], cwd=ROOT, capture_output=True, text=True)
    assert printed.returncode == 0 and "matcher on the device" in printed.stdout, printed.stderr
    record, modules = json.loads((tmp_path / "plan.json").read_text()), (tmp_path / "step.hlo").read_text()
    assert (record["precision"], record["matcher"], record["fits"]) == ("bfloat16", "device", True)
    assert record["counts"]["collectives"] == 1 and record["counts"]["bfloat16_flop"] and record["scoring"]["scores"]
    assert modules.count("HloModule ") == 2 and "convolution_kind=fprop" in modules
    # A compiler that wrote its convolutions in a new way would leave only the transformer's 14 million.
    assert record["counts"]["bfloat16_flop"] > 30e6
