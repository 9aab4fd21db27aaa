"""Labels as people write them, text as programs save it, and names that reach the terminal."""

import os

import numpy as np
import pytest
from rich.table import Table

from data_pipelines.datasets.scene_folder import read_scene, read_scene_folder, read_scene_folders
from data_pipelines.datasets.timed_truth import grouped_times, with_main_groups
from data_pipelines.errors import InputError
from data_pipelines.formats.groups_csv import read_groups, write_groups
from data_pipelines.formats.seqinfo import read_seqinfo
from data_pipelines.formats.tracks import write_tracks
from data_pipelines.grouping import Group, Grouping
from data_pipelines.scene import Scene
from data_pipelines.terminal import console, printable
from tests.builders import ROOT, grouping, members, write_scene_folder

CASES = ROOT / "tests" / "cases" / "labels"


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "file").write_bytes(text.encode(encoding))
        return tmp_path / "file"

    return write


def test_the_cases():
    (stretches,) = read_scene_folders(CASES / "three_stretches", [], []).clips
    assert (len(grouped_times(stretches)), len(stretches.frames)) == (72, 100)
    assert with_main_groups(stretches).truth == grouping([1, 2])
    assert read_scene_folder(CASES / "na_for_alone").truth.outliers == (103, 104)


def test_stretches_of_one_pair_add_up_whatever_they_do():
    scene = Scene.from_boxes("", np.ones((100, 3, 4)))
    spans = {"walk": (0, 19), "talk": (30, 54), "sit": (70, 89)}
    stretches = [Group((0, 1), activity, frames=span, name=activity) for activity, span in spans.items()]
    assert scene.main_groups(Grouping(tuple(stretches))) == grouping(([0, 1], "talk"), outliers=[2])
    assert scene.main_groups(Grouping(tuple(stretches[:2]))).groups == ()


@pytest.mark.parametrize("word", ["NA", "n/a", "#N/A", "NaN", "None", "null", "-", "Alone", "-1.0"])
def test_words_for_no_group(file, word):
    assert members(read_groups(file(f"track,group\n1,a\n2,a\n3,{word}\n4,{word}\n"))) == {frozenset([1, 2])}


@pytest.mark.parametrize(
    "header", ["track,group,action,start_frame,end_frame", "Member,Cluster,Behaviour,From frame,To frame"]
)
def test_other_names_in_labels(file, header):
    read = read_groups(file(f"{header}\n1,1,talk,5,9\n2,1,talk,5,9\n3,2,sit,NA,NA\n"))
    assert [(group.activity, group.frames) for group in read.groups] == [("talk", (5, 9)), ("sit", None)]


@pytest.mark.parametrize("title", ["frame", "start_time", "end_s"])
def test_no_column_about_time_is_passed_over(file, title):
    with pytest.raises(InputError, match=f"{title} seems to say when"):
        read_groups(file(f"track,group,{title}\n1,1,5\n"))


def test_a_data_set_says_what_it_ignored_in_a_few_lines(tmp_path, capsys):
    for number in range(30):
        write_scene_folder(tmp_path / str(number), pixels=False, groups="track,group,comment\n1,1,hm\n2,1,\n")
    notes = read_scene_folders(tmp_path, [], []).notes
    assert (len(notes), notes[-1]) == (11, "… and 20 more notes.") and "ignored: comment" in notes[0]
    assert len(lines := capsys.readouterr().out.splitlines()) == 4 and "as frame, id, x, y, w, h" in lines[0]


@pytest.mark.parametrize("ids", [("a;1", "b;2"), ("a|b", "c|d"), ("a\tb", "c\td"), ("1;2;3;4;5;6", "7;8;9;1;2;3")])
def test_ids_with_separators_read_back(tmp_path, ids):
    write_tracks(tmp_path / "tracks", Scene.from_boxes("", np.tile([0, 0, 5, 9], (2, 2, 1)), ids=ids))
    write_groups(tmp_path / "groups", [Group(ids, "sit; talk")])
    assert read_scene(tmp_path / "tracks").ids == read_groups(tmp_path / "groups").groups[0].members == ids


def test_an_unquoted_id_with_a_separator(file):
    assert read_scene(file("1,a;b,0,0,5,9\n2,a;b,0,0,5,9\n")).ids == ("a;b",)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["Zoë", "€", "É", "José – “x”"])
def test_encodings(file, encoding, name):
    assert read_groups(file(f"track\tgroup\r\n{name}\t1\r\n", encoding)).people == (name,)


def test_a_point_among_decimal_commas_is_refused(file):
    with pytest.raises(InputError, match=r"line 2: the point in 1\.000"):
        read_scene(file("1;1;900;0;30,5;90\n1;2;1.000;0;30,5;90\n"))


def test_a_no_break_space_is_a_space(file):
    assert read_groups(file("track,group,activity\n1,1,a b\n2,1,a\xa0b\n")).groups[0].activity == "a b"


def test_an_empty_file_is_decoded_in_silence(file, caplog):
    assert read_scene(file("")).ids == () and not caplog.records


def test_a_workbook_is_no_text(file):
    with pytest.raises(InputError, match="save it as CSV"):
        read_groups(file("PK\3\4\0\0"))


def test_seqinfo_as_people_type_it(file):
    info = read_seqinfo(file("frameRate = 30000/1001 ; NTSC\n  imWidth=64\n  imHeight=48 # px\n", "utf-16"))
    assert (info.fps, info.image_size) == (30000 / 1001, (64, 48))


def test_escape_codes_are_spelled_out(capsys):
    name = "a\x1b[2J\x9b\r"
    (table := Table("id")).add_row(name)
    console.print(name, table)
    for text in capsys.readouterr().out, str(Grouping((Group((name, 1), name),), (name + "b",))):
        assert "a\\x1b[2J\\x9b\\x0d" in text and not set(text) & set("\x1b\x9b\r")
    assert printable(os.fsdecode(b"caf\xe9") + " Zoë\n") == "caf\\xe9 Zoë\n"
