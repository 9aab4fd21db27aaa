import numpy as np
import pytest

import gadjax
from data_pipelines.errors import InputError
from data_pipelines.scene.fields import JOINTS


def read(tmp_path, text, **options):
    (tmp_path / "people.csv").write_text(text)
    return gadjax.read_scene(tmp_path / "people.csv", fps=1, **options)


@pytest.mark.parametrize(
    ("titles", "columns"),
    [
        ("left_wrist_x,left_wrist_y", None),
        ("Left Wrist X,Left Wrist Y", None),
        ("l_wrist_x,LWristY", None),
        ("u,v", "left_wrist_x=u,left_wrist_y=v"),
    ],
)
def test_joints_follow_their_rows_as_shares_of_the_box(tmp_path, titles, columns):
    rows = "2,1,10,20,40,80,20,80\n1,2,90,20,40,80,,\n1,1,10,20,40,80,50,20\n2,2,90,20,40,80,0,0\n"
    joints = read(tmp_path, f"frame,id,x,y,w,h,{titles}\n{rows}", columns=columns).row_joints
    wrist, unknown = JOINTS.index("left_wrist"), [np.nan, np.nan]
    np.testing.assert_array_equal(joints[:, wrist], [[1, 0], unknown, [0.25, 0.75], unknown])
    assert np.isnan(np.delete(joints, wrist, axis=1)).all()


def test_half_a_joint_and_joints_on_the_ground_are_ignored(tmp_path):
    for text in ("frame,id,x,y,w,h,pelvis_x\n1,1,10,20,40,80,30\n", "frame,id,x,y,pelvis_x,pelvis_y\n1,1,1,2,1,2\n"):
        scene = read(tmp_path, text)
        assert scene.row_joints is None and "ignored pelvis_x" in scene.reading.summary


def test_a_joint_that_is_no_number_is_refused_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"line 2.*expected a number"):
        read(tmp_path, "frame,id,x,y,w,h,pelvis_x,pelvis_y\n1,1,10,20,40,80,30,low\n")
