import json

import pytest

import gadjax
from data_pipelines.datasets.frame_labels import labelled_times
from data_pipelines.datasets.timed_truth import has_time
from data_pipelines.errors import InputError
from data_pipelines.formats.groups_csv import read_groups
from gadjax import compare, prepare, train
from gadjax.data.opening import read_data
from tests.builders import failure, settings_for, write_conversation, write_scene_folder

BRIEF_PAIR = "track,group,first_frame,last_frame\n1,a,2,3\n2,a,2,3\n"


def test_only_labels_with_time_are_scored_as_episodes(tmp_path):
    def scored(name, **overrides):
        data = read_data(settings_for("crowd", {"data.root": tmp_path / name, **overrides}))
        return data.benchmark, data.whole_recording, has_time(data.clips[0])

    write_scene_folder(tmp_path / "timed", groups=BRIEF_PAIR, pixels=False)
    write_scene_folder(tmp_path / "untimed", pixels=False)
    assert scored("timed") == ("episodes", False, True)
    assert scored("untimed") == scored("timed", **{"data.whole_recording": True}) == ("groups", True, False)


@pytest.mark.parametrize(
    ("groups", "option", "cause"),
    [
        ("track,group\n1,a\n2,b\n", "model.kind=relative", ""),
        ("track,group,first_frame,last_frame\n1,a,70,90\n2,a,70,90\n", "model.kind=relative", ""),
        (BRIEF_PAIR, "model.kind=relative --config.data.whole_recording=true", "data.whole_recording gives"),
        (BRIEF_PAIR, "model.kind=group_transformer --config.model.backbone=none", "GroupTransformer gives"),
        (BRIEF_PAIR, "model.kind=activity --config.model.backbone=none", "Lower data.clip_seconds"),
    ],
)
def test_training_on_no_group_is_refused_at_once(tmp_path, capsys, groups, option, cause):
    folder = write_scene_folder(tmp_path / "scene", groups=groups, pixels=False)
    options = f"--config custom --config.{option} --config.data.root={folder} --workdir {tmp_path}/run".split()
    message = " ".join(failure(capsys, train.main, options)[1].split())
    assert "no group of two or more" in message and cause in message and ("groups with time" in message) == bool(cause)
    assert not (tmp_path / "run").exists()


def test_prepare_train_and_compare_with_labels_at_instants(tmp_path, capsys):
    for name in "abc":
        write_conversation(tmp_path / "scenes" / name)
    settings = {"root": tmp_path / "scenes", "fps": 1, "validation": "b", "test": "c"}
    options = ["--config", "custom", "--init", "bundled", "--workdir", str(run := tmp_path / "run")]
    options += [f"--config.data.{key}={value}" for key, value in settings.items()]
    prepare.main(options)
    printed = " ".join(capsys.readouterr().out.split())
    assert "labelled 20 20 20" in printed and "Episodes 2 2 2" in printed
    assert (run / "labels.html").read_text().count("</i>group") == 24  # each frame shows its own pair alone

    train.main([*options, "--config.train.epochs=1", "--config.train.select_by=exact_f1"])
    metrics = json.loads((run / "report" / "metrics.json").read_text())
    assert (metrics["benchmark"], metrics["instants"], metrics["everyone_alone"]["exact_f1"]) == ("episodes", 20, 0)
    assert "exact_f1" in metrics["starting_model"] and "exact_f1" in metrics["default_distance_rule"]
    assert all(one.frames for one in read_groups(run / "report" / "predictions" / "c" / "groups.csv").groups)
    compare.main([str(run), "--out", str(tmp_path / "comparison")])
    assert "Exact F1" in (tmp_path / "comparison" / "comparison.md").read_text()
    assert gadjax.evaluate_model(run, overrides={"data.whole_recording": True})["benchmark"] == "groups"


@pytest.fixture
def mixture(tmp_path):
    def read(**settings):
        settings = {"root": tmp_path, "sets": "eth_ucy,conversations", "split": "conversations"} | settings
        return read_data(settings_for("bundled", {f"data.{key}": value for key, value in settings.items()}))

    for name in ("party", "poster"):
        write_conversation(tmp_path / "conversations" / name)
    for name in ("hotel", "zara"):
        (folder := tmp_path / "eth_ucy" / name).mkdir(parents=True)
        rows = (f"{10 * time} {one} {0.4 * time} 0 {0.7 * one} 1 0 0\n" for time in range(20) for one in (1, 2))
        (folder / "obsmat.txt").write_text("".join(rows))
        (folder / "groups.txt").write_text("1 2\n")
    return read


def videos(clips):
    return sorted({clip.video for clip in clips})


def test_a_conversation_fold_is_held_out_whichever_set_is_scored(mixture):
    talks, walks = (mixture(split=split, conversation_fold=1, fold=0) for split in ("conversations", "eth_ucy"))
    assert [(clip.name, len(labelled_times(clip))) for clip in talks.splits["validation"]] == [
        ("party/18", 4),
        ("poster/18", 4),
    ]
    assert {clip.name for clip in talks.training_clips} == {clip.name for clip in walks.training_clips}
    assert not {clip.name for clip in talks.training_clips} & {"party/18", "hotel/0"}
    assert (talks.benchmark, walks.benchmark) == ("episodes", "groups") and all(map(has_time, walks.borrowed))


def test_named_scenes_and_sets_stay_out_of_training(mixture):
    data = mixture(test="poster,zara")
    assert (videos(data.splits["test"]), videos(data.training_clips)) == (["poster"], ["hotel", "party"])
    data = mixture(sets="eth_ucy")
    assert (videos(data.splits["test"]), videos(data.training_clips)) == (["party", "poster"], ["hotel", "zara"])
    with pytest.raises(InputError, match="Did you mean poster"):
        mixture(test="postr")
    with pytest.raises(InputError, match="has no new_cad"):
        mixture(sets="new_cad")
