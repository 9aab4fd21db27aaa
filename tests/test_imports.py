"""Slow and optional libraries stay out of the code that doesn't need them."""

import subprocess
import sys

import pytest

from tests.builders import ROOT

ALL_PIPELINES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts) for path in (ROOT / "data_pipelines").rglob("[!_]*.py")
]


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        (ALL_PIPELINES, ["gadjax", "flax"]),
        ([name for name in ALL_PIPELINES if not name.endswith(("records", "stream", "setup"))], ["jax", "tensorflow"]),
        (
            ["gadjax.train", "gadjax.prepare", "gadjax.evaluate", "gadjax.predict", "gadjax.__main__"],
            ["jax", "numpy", "tensorflow"],
        ),
        (["gadjax.score_files", "gadjax.report.folder", "gadjax.experiment", "gadjax.loading"], ["jax", "tensorflow"]),
        (
            ["gadjax.training.loop", "gadjax.inference", "gadjax.crowd.task", "gadjax.relative.task"],
            ["tensorflow", "torch"],
        ),
    ],
)
def test_imports(modules, unwanted):
    program = f"import sys, {', '.join(modules)}; print([name for name in {unwanted} if name in sys.modules])"
    result = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=True)
    assert (result.stdout.strip(), result.stderr) == ("[]", "")
