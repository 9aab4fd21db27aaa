"""`gadjax reproduce`, with a stand-in for the training. test_end_to_end.py has the real one."""

import csv
import dataclasses
import re
import shlex
import sys
import threading
from pathlib import Path

import pytest

from gadjax import reproduce
from gadjax.reproducing import running, small
from gadjax.reproducing.cells import cells_of, runs_of
from gadjax.reproducing.choices import Choices, chosen_rows
from gadjax.reproducing.tables import TABLES
from gadjax.training.hooks import Hooks
from tests.builders import failure

HOME = Path("runs/reproduce")


def make(words):
    reproduce.main(shlex.split(words))


def runs(name, rows=(), **choices):
    table = TABLES[name]
    return runs_of(cells_of(table, chosen_rows(table, rows, ()), Choices(Path("/workdir"), **choices)))


def names(name, rows=(), **choices):
    return {run.name for run in runs(name, rows, **choices)}


def lines_of(table):
    with (HOME / table / "table.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", TABLES)
def test_every_row_has_valid_settings_and_runs_of_its_own(name):
    table = TABLES[name]
    for choices in ({"overrides": {"data.detections": "x"} if table.needs_detections else {}}, {"small": True}):
        cells = cells_of(table, table.rows, Choices(Path("/workdir"), **choices))
        assert len({cell.runs[0].name for cell in cells}) == len(table.rows) * len(table.groups)


def test_table_2_is_22_trainings_and_18_more_evaluations():
    assert sorted(bool(run.scored_with) for run in runs("cafe/table2")) == [False] * 22 + [True] * 18


def test_tables_share_the_papers_own_model():
    (shared,) = set.intersection(*(names(f"cafe/table{number}") for number in (2, 5, 6, 7)))
    assert {shared} == names("cafe/table7", ["with"])


def test_a_run_is_known_by_what_bears_on_its_result():
    def name(**overrides):
        return names("cafe/table7", ["with"], overrides=overrides)

    same = {"model.tokens": "12", "train.log_every": "3", "data.root": "./data/../data/cafe/", "data.records": "x"}
    assert name(**same) == name()
    for key, value in {"train.steps": "5", "data.root": "other", "model.weights": "random"}.items():
        assert name(**{key: value}) != name()


def test_each_fold_trains_its_own_proposals_first():
    made = runs("gadjax/jrdb_act_folds", overrides={"train.epochs": "1"})
    assert [run.settings.model.kind for run in made] == ["relative"] * 4 + ["activity"] * 4
    for run in made[4:]:
        assert run.needs.settings.data.fold == run.settings.data.fold
        assert run.settings.model.proposals == str(run.needs.folder)
        assert (run.settings.train.epochs, run.needs.settings.train.epochs) == (1, 26)


def test_a_table_has_means_over_seeds_costs_baselines_and_the_papers_figures(trainer):
    make("'Café/Table 2' --rows Grouping_Transformer/4, arg/true --seeds 0-1")
    grid = (HOME / "cafe/table2/table.md").read_text()
    assert "| Grouping Transformer | 4 | 2 | 1.23M | 0.25 | 9.00 ± 7.07 | 50.00 ± 0.00 |" in grid
    assert "| Distance rule |  |  | – | – | 3.50 |" in grid
    assert "| ARG, official | true count | 2 | 1.25 ± 0.00 |" in grid
    assert "| Grouping Transformer (quoted) | 12 | 0.10 | 18.84 | 37.53 | 67.64 | 10.85 | 30.90 | 63.84 |" in grid
    assert "Changed" not in grid
    assert float(lines_of("cafe/table2")[1]["place/group_map_1.0"]) == pytest.approx(9)
    assert len(trainer.made) == 12


def test_every_format_states_synthetic_data_changed_settings_and_quotes(trainer, monkeypatch):
    monkeypatch.setattr(small, "generate_data", lambda home, runs: None)
    make("cafe/table7 --small --config.model.dropout=0.3")
    for suffix in ("html", "md", "csv", "tex"):
        text = (HOME / f"cafe/table7-small/table.{suffix}").read_text()
        for words in ("(synthetic data)", "model.dropout=0.3", "train.epochs=1", "consistency loss (quoted)"):
            assert words in text, (suffix, words)
        assert "official" not in text


def test_without_pixels_the_rows_that_need_them_are_left_out_and_named(trainer):
    make("cafe/table5 --positions")
    first = lines_of("cafe/table5-positions")[0]
    assert "from positions alone" in first["data"]
    assert "need pixels, and are left out: without cross-attention." in first["notes"]
    assert [run.settings.model.backbone for run in trainer.made] == ["none"] * 3


def test_an_optional_row_runs_only_when_it_is_added_and_brings_its_note(trainer):
    table = TABLES["cafe/table2"]
    usual, more = (chosen_rows(table, (), added) for added in ((), ["prograd"]))
    assert [row.name for row in more if row not in usual] == ["prograd"]
    make("cafe/table2 --rows hgc/12 --add prograd")
    assert "trains on the validation split too" in lines_of("cafe/table2")[0]["notes"]


def test_an_interrupted_table_repeats_no_finished_run(trainer):
    def interrupt(run):
        if len(trainer.made) == 2:
            raise KeyboardInterrupt

    trainer.before = interrupt
    with pytest.raises(SystemExit):
        make("cafe/table6")
    make("cafe/table6 --collect")
    assert "incomplete" in lines_of("cafe/table6")[0]["notes"]
    trainer.before = lambda run: None
    make("cafe/table6")
    assert len(trainer.made) == len({run.name for run in trainer.made}) == 4
    assert "incomplete" not in lines_of("cafe/table6")[0]["notes"]


def test_a_failed_run_loses_only_what_needs_it(trainer, capsys):
    def fail(run):
        if run.settings.model.method == "arg":
            raise MemoryError

    trainer.before = fail
    status, message = failure(capsys, make, "cafe/table2 --rows arg/5,joint/5")
    assert (status, message.count("which failed")) == (1, 2)
    arg, joint = lines_of("cafe/table2")[:2]
    assert (arg["view/outlier_miou"], joint["view/outlier_miou"]) == ("", "60.0")
    assert "have failed or not finished for: ARG, 5." in joint["notes"]


def test_the_dry_runs_lines_make_the_table_in_any_order_and_from_any_folder(trainer, capsys, monkeypatch, tmp_path):
    table = 'cafe/table2 --rows joint/4,joint/6 --config.data.root="it\'s $(a b); c"'
    make(f"{table} --dry-run")
    lines = capsys.readouterr().out.splitlines()
    assert (len(lines), trainer.made, HOME.exists()) == (4, [], False)
    for line in reversed(lines):
        monkeypatch.chdir(tmp_path.parent)
        words = shlex.split(line)
        assert words[:4] == [sys.executable, "-m", "gadjax", "reproduce"]
        reproduce.main(words[4:])
    assert len(trainer.made) == 4
    capsys.readouterr()
    make(f"{table} --dry-run")
    assert not capsys.readouterr().out


def test_two_tasks_that_need_the_same_training_make_it_once(trainer, tmp_path, monkeypatch):
    table = TABLES["cafe/table2"]
    cells = cells_of(table, chosen_rows(table, ["arg/5", "arg/6"], ()), Choices(tmp_path))
    first, second = (cell.runs[0] for cell in cells if cell.group.name == "view")
    is_waiting, failures = threading.Event(), []
    other = threading.Thread(target=lambda: failures.append(running.make_in_turn(second.lineage, Hooks())))

    def start_the_other(run):
        if run.name == first.needs.name:
            other.start()
            assert is_waiting.wait(30)

    trainer.before = start_the_other
    monkeypatch.setattr(running.console, "print", lambda text: text.startswith("Waiting") and is_waiting.set())
    failures.append(running.make_in_turn(first.lineage, Hooks()))
    other.join()
    assert failures == [{}, {}]
    assert sorted(run.name for run in trainer.made) == sorted([first.needs.name, first.name, second.name])


def test_jobs_start_a_run_after_what_it_needs_and_outlive_a_crash(tmp_path):
    table = TABLES["cafe/table2"]
    table = dataclasses.replace(table, groups=table.groups[:1])
    wanted = runs_of(cells_of(table, chosen_rows(table, ["arg/5", "joint/5"], ()), Choices(tmp_path)))

    def command_of(run):
        assert run.needs is None or run.needs.is_finished()
        finish = 'mkdir -p "$0" && echo {} > "$0/metrics.json"'
        return ["sh", "-c", "kill -9 $$" if run.settings.model.method == "arg" else finish, str(run.report)]

    failures = running.make_side_by_side(wanted, 2, command_of, {"PATH": "/usr/bin:/bin"})
    assert [run.is_finished() for run in wanted] == [False, True, False, True]
    assert list(failures) == [wanted[0].name, wanted[2].name]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("cafe/tabel2", "Did you mean cafe/table2"),
        ("cafe/table2 --rows jiont", "Did you mean joint"),
        ("cafe/table2 --seeds 2-0", "--seeds takes whole numbers"),
        ("cafe/table2 --config.data.split=place", "sets data.split itself"),
        ("cafe/table7 --config.model.token=4", "Did you mean model.tokens"),
        ("cafe/table7 --small --config.data.root=x", "generates its own data"),
        ("cafe/table7 --collect", "nothing to collect"),
        ("cafe/table7 --jobs 0", "at least 1"),
        ("cafe/table_s3", "--config.data.detections=DIR"),
        ("cafe/table2 --positions --rows hgc", "need pixels"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(trainer, capsys, words, cause):
    status, message = failure(capsys, make, words)
    assert (status, trainer.made) == (2, [])
    assert cause in message


def test_with_no_name_it_lists_the_tables(capsys):
    make("")
    assert re.findall(r"^\S+", capsys.readouterr().out, re.MULTILINE) == list(TABLES)
