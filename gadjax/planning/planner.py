"""Compiling a config's training step and scoring programs for a card, and drawing the conclusions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax

from data_pipelines.terminal import console
from gadjax.config.activity import ActivitySettings
from gadjax.config.parsing import changed
from gadjax.config.settings import Settings
from gadjax.config.vit import VITS
from gadjax.models.activity.methods.table import precision_on
from gadjax.models.kinds import kind_of
from gadjax.ops.dealing import Lanes
from gadjax.ops.outlines import bytes_of
from gadjax.ops.precision import building_for
from gadjax.planning.cards import Card
from gadjax.planning.compiler import CompiledProgram, absent_devices, compile_for
from gadjax.planning.counts import Counts, total
from gadjax.planning.known_data import known_epoch_size
from gadjax.planning.memory import Footprint, largest_micro_batch, most_examples, usable_bytes
from gadjax.planning.rehearsal import Rehearsal
from gadjax.planning.timing import Timing, time_step
from gadjax.training.optimiser import scheduled_steps
from gadjax.training.rounds import round_outline
from gadjax.training.step import TrainState

_BATCHES_ON_DEVICE = 4  # the last step's, this step's, and two that are made ahead
_ANY_EPOCH_SIZE = 1000  # in the program, it is only a constant of the schedule


class Repeated(NamedTuple):
    program: CompiledProgram
    runs: int
    """How often it runs in one step."""


CompiledStep = dict[str, Repeated]


@dataclass(frozen=True)
class Plan:
    card: Card
    devices: int
    settings: Settings
    """Those that were compiled."""
    lanes: Lanes
    step: CompiledStep
    """It is for the largest of the usual shapes of batch."""
    scoring: dict[str, CompiledProgram]
    footprint: Footprint
    most_examples: int
    largest_micro_batch: int | None
    least_step_seconds: float | None
    """It is for the smallest of the usual shapes, and None where a run may do less than was compiled."""
    epoch_size: int | None
    timing: Timing | None
    notes: tuple[str, ...]

    @property
    def fits(self) -> bool:
        return self.footprint.peak <= usable_bytes(self.card)

    @property
    def counts(self) -> Counts:
        return _counts(self.step)

    @property
    def steps(self) -> int | None:
        train = self.settings.train
        return train.steps or (scheduled_steps(train, self.epoch_size) if self.epoch_size else None)

    @property
    def least_run_seconds(self) -> float | None:
        if self.steps is None or self.least_step_seconds is None:
            return None
        return self.steps * self.least_step_seconds


def make_plan(settings: Settings, card: Card, count: int, epoch_size: int | None, times: bool | None) -> Plan:
    """With `times` unset, the step is timed if an accelerator is attached."""
    devices, epoch_size = absent_devices(card, count), epoch_size or known_epoch_size(settings)
    rehearsal = Rehearsal(_as_compiled(settings), epoch_size or _ANY_EPOCH_SIZE)
    with building_for("gpu"):
        lanes, shapes = rehearsal.step_on(devices).lanes, list(rehearsal.objective.batch_shapes())
    state = jax.eval_shape(lambda network: TrainState.start(network, rehearsal.optimiser), rehearsal.network)
    notes = _notes(settings, card, lanes, len(shapes))

    step = smallest_step = _compile_step(rehearsal, state, shapes[-1], card, devices)
    if len(shapes) > 1:
        smallest_step = _compile_step(rehearsal, state, shapes[0], card, devices)
    console.print("Compiling the scoring programs")
    with building_for("gpu"):
        programs = kind_of(settings).scoring_programs(rehearsal.settings, rehearsal.network, shapes[-1], devices)
    scoring = {name: compile_for(card, program) for name, program in programs.items()}

    gradient = step["differentiate"].program
    footprint = Footprint(
        state=bytes_of(state),
        batches=_BATCHES_ON_DEVICE * lanes.rounds * bytes_of(round_outline(shapes[-1], lanes)) // count,
        totals=min(lanes.rounds, 2) * gradient.result_bytes,
        differentiating=gradient.temporary_bytes,
        updating=step["update"].program.temporary_bytes,
        scoring=max(one.argument_bytes + one.result_bytes + one.temporary_bytes for one in scoring.values()),
    )
    examples, timing = most_examples(footprint, lanes.room, card), None
    if times or (times is None and jax.default_backend() != "cpu"):
        console.print("Timing the step")
        try:
            timing = time_step(Rehearsal(settings, rehearsal.epoch_size), jax.local_devices()[:count])
        except jax.errors.JaxRuntimeError as error:
            notes.append(f"The step failed on the attached devices: {str(error).splitlines()[0]}")
    return Plan(
        card,
        count,
        rehearsal.settings,
        lanes,
        step,
        scoring,
        footprint,
        examples,
        largest_micro_batch(settings.train, devices, examples),
        None if _would_fuse_attention(settings) else _counts(smallest_step).least_seconds(card),
        epoch_size,
        timing,
        tuple(notes),
    )


def _as_compiled(settings: Settings) -> Settings:
    """A callback to SciPy can't be compiled for an absent device, and `auto` would see only this machine."""
    if not isinstance(settings, ActivitySettings):
        return settings
    return changed(settings, {"loss.matcher": "device", "model.precision": precision_on("gpu", settings)})


def _would_fuse_attention(settings: Settings) -> bool:
    """cuDNN builds that kernel on the card, so a plan has none."""
    if not isinstance(settings, ActivitySettings):
        return False
    runs_vit = settings.trains_backbone and settings.model.backbone in VITS
    return runs_vit and precision_on("gpu", settings) == "bfloat16"


def _compile_step(
    rehearsal: Rehearsal, state: TrainState, micro_batch: object, card: Card, devices: Sequence[jax.Device]
) -> CompiledStep:
    console.print(f"Compiling the training step for {len(devices)} × {card.name}")
    with building_for("gpu"):
        programs = rehearsal.step_on(devices).programs(state, micro_batch)
    return {name: Repeated(compile_for(card, program), runs) for name, (program, runs) in programs.items()}


def _counts(step: CompiledStep) -> Counts:
    return total(program.counts.times(runs) for program, runs in step.values())


def _notes(settings: Settings, card: Card, lanes: Lanes, shapes: int) -> list[str]:
    notes = []
    if isinstance(settings, ActivitySettings):
        if settings.loss.matcher != "device":
            notes.append("The plan has the matcher on the device, where train would call SciPy on the host.")
        notes.append("The plan is for clips of up to 16 people. More people need larger arrays.")
    if _would_fuse_attention(settings):
        notes.append(
            "The plan has the backbone's attention in blocks, where train would call cuDNN's fused kernel. That moves "
            "far fewer bytes, so the counts give no bound on the time."
        )
    if shapes > 1:
        notes.append(
            "Batches come in several shapes. The counts and the memory are for the largest usual one, and the bound on "
            "time for the smallest. A step that mixes shapes may need more rounds."
        )
    if (idle := sum(lanes.widths) - settings.train.batch_size) > 0:
        notes.append(f"A batch has {settings.train.batch_size} examples, so {idle} of the devices get only padding.")
    if not card.is_verified:
        notes.append("This card's figures come from published tables, and were not checked against XLA's or a card's.")
    return notes
