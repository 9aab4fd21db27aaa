import os

import pytest

# Several devices, whatever the machine has. This must come before JAX is imported.
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"

from data_pipelines.synthetic import generate_cafe


@pytest.fixture
def cafe(tmp_path):
    """A synthetic café of 24 clips that a test may change."""
    generate_cafe(tmp_path / "cafe", clips=1, frames=4, size=(96, 54))
    return tmp_path / "cafe"
