import pytest

from data_pipelines.datasets.social_cad import read_social_cad
from data_pipelines.errors import InputError
from data_pipelines.grouping import Grouping
from tests.builders import REAL_DATA, grouping, needs_real_data


def test_dirty_rows(tmp_path):
    # Track 4 comes twice, group 1 has two activities, and a box leaves the image.
    rows = ["1 -9 0 9 50 1 0 4 1", "1 20 0 29 50 2 1 4 1", "1 40 0 49 50 5 4 2 7", "461 0 0 9 50 5 4 2 1"]
    (tmp_path / "15_annotations.txt").write_bytes("\r\n".join(rows).replace(" ", "\t").encode())
    first, _ = read_social_cad(tmp_path).splits["test"]
    own = {2: ("Walking",), 4: ("NA",), "4#2": ("Crossing",)}
    assert first.truth == Grouping(grouping(([4, "4#2"], "Crossing"), ([2], "Walking")).groups, actions=own)
    assert (first.name, first.image_size, first.boxes()[0, 1, 0]) == ("15/1", (800, 450), -9)
    assert len(read_social_cad(tmp_path, "paper").clips) == 1
    with pytest.raises(InputError, match=r"seq15: missing frame0001\.jpg, frame0461\.jpg"):
        read_social_cad(tmp_path, pixels=True)


@needs_real_data
@pytest.mark.parametrize(("split", "training", "test"), [("all", 1772, 775), ("paper", 1746, 765)])
def test_real_frame_counts(split, training, test):
    splits = read_social_cad(REAL_DATA / "social_cad", split).splits
    assert (len(splits["train"] + splits["validation"]), len(splits["test"])) == (training, test)
