"""Signals, running out of memory and mistyped names end a command with one message."""

import gc
import os
import signal
import subprocess
import sys
import time

import jax.numpy as jnp
import pytest

from gadjax import train
from gadjax.cli.running import command
from tests.builders import ROOT, failure, write_scene_folder


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_that_lands_in_a_garbage_collection_callback_still_ends_the_command(capsys, number, status):
    def callback(phase, info):
        gc.callbacks.remove(callback)
        signal.raise_signal(number)

    @command()
    def main():
        gc.callbacks.append(callback)
        gc.collect(0)
        for _ in range(500):
            time.sleep(0.01)

    # A shell starts its background jobs with Ctrl-C ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert failure(capsys, main)[0] == status
    finally:
        signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize(
    "allocate", [lambda: bytearray(2**60), lambda: jnp.zeros(2**50, jnp.uint8).block_until_ready()]
)
def test_running_out_of_memory_is_explained(capsys, allocate):
    status, message = failure(capsys, command()(allocate))
    assert status == 1 and "not enough memory" in message and "micro_batch_size" in message


def test_any_other_error_keeps_its_traceback():
    with pytest.raises(ZeroDivisionError):
        command()(lambda: 1 / 0)()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--config custom --init distance", "no weights"),
        ("--config crowd --init distance", "no weights"),
        ("--config custom --config.model.kind=group_transformer --config.model.backbone=resnet81", "resnet18"),
        ("--config custom --config.model.kind=crowd", "group_transformer"),
    ],
)
def test_a_name_that_cannot_be_used_gets_a_message(tmp_path, capsys, options, cause):
    places = [f"--config.data.root={write_scene_folder(tmp_path / 'scene')}", "--workdir", str(tmp_path / "run")]
    status, message = failure(capsys, train.main, [*options.split(), *places])
    assert status == 2 and cause in message and not (tmp_path / "run").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only glibc reads the setting")
@pytest.mark.parametrize(
    ("launch", "given", "expected"),
    [
        (["-m", "gadjax"], "glibc.malloc.perturb=0", "glibc.malloc.hugetlb=1:glibc.malloc.perturb=0"),
        (["-m", "gadjax.train"], "glibc.malloc.hugetlb=0", "glibc.malloc.hugetlb=0"),
        (["-m", "runpy", "gadjax"], "glibc.malloc.perturb=0", "glibc.malloc.perturb=0"),
    ],
)
def test_a_command_restarts_itself_with_huge_pages_but_not_its_host_program(launch, given, expected, tmp_path):
    (plugin := tmp_path / "tell.py").write_text("import os\nprint(os.environ['GLIBC_TUNABLES'])\nos._exit(0)")
    verb = [] if launch[-1] == "gadjax.train" else ["train"]
    command = [sys.executable, "-u", *launch, *verb, "--config", "demo", "--plugin", plugin]
    environment = os.environ | {"GLIBC_TUNABLES": given}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.stdout.split() == [expected], result.stderr
