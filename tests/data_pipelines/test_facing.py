import numpy as np
import pandas as pd
import pytest

import gadjax
from data_pipelines.errors import InputError


def read(tmp_path, text, **options):
    (tmp_path / "people.csv").write_text(text)
    return gadjax.read_scene(tmp_path / "people.csv", fps=1, **options)


@pytest.mark.parametrize(
    ("title", "value", "columns"),
    [("facing_deg", 90, None), ("Facing_RAD", 1.570796, None), ("heading", 90, "facing_deg=heading")],
)
def test_angles_follow_their_rows(tmp_path, title, value, columns):
    scene = read(tmp_path, f"frame,id,x,y,{title}\n2,1,1,1,{value}\n1,2,3,3,\n1,1,1,1,0\n", columns=columns)
    np.testing.assert_allclose(scene.row_angle, [0, np.nan, np.pi / 2], atol=1e-6)
    assert not scene.notes


def test_a_column_without_a_unit_is_ignored_with_a_note(tmp_path):
    scene = read(tmp_path, "frame,id,x,y,Heading\n1,1,1,1,90\n")
    assert scene.row_angle is None
    assert "--columns facing_deg=Heading" in scene.notes[0]


@pytest.mark.parametrize(
    ("titles", "values", "message"), [("facing_rad", "90", "degrees"), ("facing_rad,facing_deg", "0,0", "twice")]
)
def test_doubtful_angles_are_refused(tmp_path, titles, values, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, f"frame,id,x,y,{titles}\n1,1,1,1,{values}\n")


def test_shares_of_the_image_turn_the_angle():
    rows = pd.DataFrame({"frame": [1], "id": 1, "x": 0.1, "y": 0.1, "w": 0.1, "h": 0.3, "facing_deg": 45})
    assert gadjax.read_scene(rows, fps=1, image_size=(200, 100)).row_angle == pytest.approx([np.arctan(0.5)])


@pytest.mark.parametrize(("titles", "size"), [("x,y", ""), ("x,y,w,h", "20,50,")])
def test_a_result_keeps_the_facing(tmp_path, titles, size):
    scene = read(tmp_path, f"frame,id,{titles},facing_deg\n0,-1,1,1,{size}\n1,NA,0,0,{size}\n1,Al,3,3,{size}-135\n")
    gadjax.save_prediction(tmp_path / "out", scene, gadjax.Grouping.among(scene.ids, []))
    again = gadjax.read_scene(tmp_path / "out")
    assert (again.ids, again.reading.counts_from_zero, again.notes) == (scene.ids, True, ())
    np.testing.assert_allclose(again.row_angle, scene.row_angle, atol=1e-6)
