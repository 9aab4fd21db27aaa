import pytest

from gadjax.models.activity.methods.table import precision_on
from gadjax.ops import precision
from tests.builders import settings_for


@pytest.mark.parametrize(
    ("features", "automatic"),
    [
        ("flags\t: avx2 avx512f avx512_bf16 gfni\n", "bfloat16"),
        ("flags\t: avx2 amx_bf16\n", "bfloat16"),
        ("flags\t: avx2 avx512f f16c\n", "float32"),
        (None, "float32"),
    ],
)
def test_auto_is_bfloat16_where_the_device_multiplies_in_it(features, automatic, tmp_path, monkeypatch):
    if features is not None:
        (tmp_path / "cpuinfo").write_text(features)
    monkeypatch.setattr(precision, "_CPU_FEATURES", tmp_path / "cpuinfo")
    for asked, on_cpu in {"auto": automatic, "float32_on_cpu": "float32", "bfloat16": "bfloat16"}.items():
        settings = settings_for("demo", {"model.precision": asked})
        assert (precision_on("cpu", settings), precision_on("gpu", settings)) == (on_cpu, "bfloat16")
