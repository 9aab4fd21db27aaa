"""This is the table of the checks. It imports libraries only in the process that runs one."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sides.workload import Device, Platform

    from tests.margins import Margin

CHECKS = ("activity_float32", "activity_bfloat16", "learning", "group_transformer", "detector", "matchers")
"""The slowest come first, so that they start first."""


def run_check(name: str, platform: "Platform") -> "tuple[Device, dict[str, Margin]]":
    from sides.jax_device import jax_device

    from checks import learning, matchers, oracles

    checks = {
        "activity_float32": lambda: oracles.activity_model("float32"),
        "activity_bfloat16": lambda: oracles.activity_model("bfloat16"),
        "learning": learning.short_training,
        "group_transformer": oracles.group_transformer,
        "detector": oracles.detector,
        "matchers": matchers.both_matchers,
    }
    return jax_device(platform), checks[name]()
