"""XLA's GPU compiler, for cards that aren't there."""

from dataclasses import dataclass

import jax
from jax.experimental import topologies

from data_pipelines.errors import InputError, needs_extra
from gadjax.planning.cards import Card
from gadjax.planning.counts import Counts, count_module

_JOB = "Compiling for a GPU"
# Autotuning would run the kernels. Optimising their machine code takes long, and changes no count.
_NEVER_RUN: jax.stages.CompilerOptions = {
    "xla_gpu_autotune_level": 0,
    "xla_backend_optimization_level": 0,
    "xla_gpu_disable_gpuasm_optimizations": True,
}


@dataclass(frozen=True)
class CompiledProgram:
    text: str
    counts: Counts
    argument_bytes: int
    result_bytes: int
    """Those that take the place of no argument."""
    temporary_bytes: int


def absent_devices(card: Card, count: int) -> list[jax.Device]:
    """Programs can be compiled for these devices, and not run on them."""
    with needs_extra("plan", _JOB):
        import jax_cuda13_plugin  # noqa: F401

    jax.devices()  # which registers the plug-in
    topology = topologies.get_topology_desc(
        card.name, "cuda", target_config=card.target_config(), topology=f"1x1x{count}"
    )
    return topology.devices


def compile_for(card: Card, program: jax.stages.Lowered) -> CompiledProgram:
    try:
        compiled = program.compile(_NEVER_RUN)
    except jax.errors.JaxRuntimeError as error:
        if "ptxas" not in str(error) and "libdevice" not in str(error):
            raise
        reason = str(error).splitlines()[0]
        raise InputError(f'{_JOB} needs ptxas and libdevice ({reason}). Run: pip install "gadjax[plan]"') from None
    text, memory = compiled.as_text(), compiled.memory_analysis()
    assert text is not None and memory is not None
    return CompiledProgram(
        text,
        count_module(text, card),
        argument_bytes=memory.argument_size_in_bytes,
        result_bytes=memory.output_size_in_bytes - memory.alias_size_in_bytes,
        temporary_bytes=memory.temp_size_in_bytes,
    )
