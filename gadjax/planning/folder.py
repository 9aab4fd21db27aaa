"""A plan's folder: plan.json and step.hlo."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterator
from pathlib import Path

import jax

from data_pipelines.formats.fingerprints import (
    OWN_FINGERPRINT,
    fingerprint_of_bytes,
    fingerprint_of_fields,
    is_unchanged,
    refuse_to_replace,
)
from data_pipelines.output import drafted
from gadjax.config.activity import ActivitySettings
from gadjax.planning.compiler import CompiledProgram
from gadjax.planning.memory import usable_bytes
from gadjax.planning.planner import Plan

PLAN_FILE, STEP_FILE = "plan.json", "step.hlo"
_VERSION = 1
_STEP_FINGERPRINT = "step_fingerprint"


@contextlib.contextmanager
def plan_draft(folder: Path) -> Iterator[Path]:
    """It refuses at once a folder in which someone's own or edited file has one of the two names."""

    def earlier_plan() -> list[Path]:
        found = [folder / name for name in (PLAN_FILE, STEP_FILE) if os.path.lexists(folder / name)]
        refuse_to_replace(path for path in found if not _is_as_written(path))
        return found

    with drafted(folder, earlier_plan) as draft:
        yield draft


def _is_as_written(path: Path) -> bool:
    try:
        record = json.loads(path.with_name(PLAN_FILE).read_bytes())
        if path.name == STEP_FILE:
            return is_unchanged(path, record[_STEP_FINGERPRINT])
        return _STEP_FINGERPRINT in record and record[OWN_FINGERPRINT] == fingerprint_of_fields(record)
    except OSError, ValueError, TypeError, KeyError, AttributeError:
        return False


def write_plan(folder: Path, plan: Plan) -> None:
    modules = "".join(f"{program.text}\n" * runs for program, runs in plan.step.values()).encode()
    (folder / STEP_FILE).write_bytes(modules)
    record = {"version": _VERSION, **_record(plan), _STEP_FINGERPRINT: fingerprint_of_bytes(modules)}
    record[OWN_FINGERPRINT] = fingerprint_of_fields(record)
    (folder / PLAN_FILE).write_text(json.dumps(record, indent=2) + "\n")


def _record(plan: Plan) -> dict[str, object]:
    settings, lanes = plan.settings, plan.lanes
    is_activity = isinstance(settings, ActivitySettings)
    by_key = settings.by_key()
    return {
        "jax": jax.__version__,
        "card": dataclasses.asdict(plan.card),
        "devices": plan.devices,
        "kind": settings.model.kind,
        "precision": by_key["model.precision"] if is_activity else "float32",
        "matcher": by_key.get("loss.matcher"),
        "batch": {
            "size": settings.train.batch_size,
            "micro_batch_size": settings.train.examples_at_once,
            "examples_on_device": lanes.room,
            "rounds": lanes.rounds,
        },
        "fits": plan.fits,
        "memory_bytes": {
            "peak": plan.footprint.peak,
            "usable": usable_bytes(plan.card),
            **dataclasses.asdict(plan.footprint),
        },
        "estimate": {
            "largest_micro_batch": plan.largest_micro_batch,
            "most_examples_on_device": plan.most_examples,
        },
        "lower_bound": {
            "step_seconds": plan.least_step_seconds,
            "run_seconds": plan.least_run_seconds,
            "steps": plan.steps,
            "epoch_size": plan.epoch_size,
        },
        "counts": plan.counts._asdict(),
        "modules": {name: {"runs": runs, **_program(program)} for name, (program, runs) in plan.step.items()},
        "scoring": {name: _program(program) for name, program in plan.scoring.items()},
        "timing": plan.timing and plan.timing._asdict(),
        "notes": plan.notes,
    }


def _program(program: CompiledProgram) -> dict[str, int]:
    return {
        **program.counts._asdict(),
        "argument_bytes": program.argument_bytes,
        "result_bytes": program.result_bytes,
        "temporary_bytes": program.temporary_bytes,
    }
