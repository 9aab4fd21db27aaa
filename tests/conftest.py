import gc
import os

import pytest

# Several devices, whatever the machine has. This must come before JAX is imported.
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"
# Most tests run a tiny program once, so compiling is their cost. Without optimisation it is a third.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
os.environ.setdefault("XLA_FLAGS", "--xla_cpu_parallel_codegen_split_count=1")
# Tests share compiled programs with each other, and not with the user's cache.
os.environ.setdefault(
    "JAX_COMPILATION_CACHE_DIR", os.path.join(os.path.dirname(__file__), "..", ".pytest_cache", "jax")
)
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.05"

from data_pipelines.synthetic.cafe import generate_cafe
from gadjax.cli import set_up_process

set_up_process()  # as every command does before it imports JAX
gc.set_threshold(100_000)  # tracing makes many objects, and looking for cycles among them takes a fifth of its time


def pytest_collection_modifyitems(items):
    """Files are dealt to the workers in this order, so the longest start first and short ones fill the end."""
    items.sort(key=lambda item: ("training" not in item.path.parts[-2:], "data_pipelines" in item.path.parts[-2:]))


@pytest.fixture
def cafe(tmp_path):
    """A synthetic café of 24 clips that a test may change."""
    generate_cafe(tmp_path / "cafe", clips=1, frames=4, size=(96, 54))
    return tmp_path / "cafe"
