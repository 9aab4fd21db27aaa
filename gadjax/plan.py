"""Compile a config's training step for GPUs, with no GPU and no data. Say whether it fits, and bound its time."""

import argparse
from collections.abc import Sequence

from gadjax.api import load_config
from gadjax.cli.options import parse, path
from gadjax.cli.process import compile_without_gpu
from gadjax.cli.running import command, run_as_program
from gadjax.planning.cards import CARDS


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


@command()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax plan", description=__doc__)
    add = parser.add_argument
    add("--config", required=True, help="a file, or a shipped config's name. Change a setting with --config.KEY=VALUE")
    add("--device", choices=CARDS, default="h100", help="the card (default: %(default)s)")
    add("--devices", type=_count, default=1, metavar="N", help="how many of them (default: %(default)s)")
    add("--out", type=path, required=True, metavar="DIR", help="the folder for plan.json and step.hlo")
    add("--epoch-size", type=_count, metavar="N", help="the examples in an epoch (default: Café's, on Café)")
    add("--timing", action=argparse.BooleanOptionalAction, help="time the step here (default: on an accelerator)")
    parser.set_defaults(workdir=None, init=None)
    compile_without_gpu()
    options, overrides = parse(parser, argv)

    from gadjax.config.parsing import settings_of

    settings = settings_of(load_config(options.config, overrides))

    from gadjax.planning.folder import plan_draft, write_plan
    from gadjax.planning.planner import make_plan
    from gadjax.planning.summary import summary_lines

    with plan_draft(options.out) as draft:
        plan = make_plan(settings, CARDS[options.device], options.devices, options.epoch_size, options.timing)
        write_plan(draft, plan)
    print(*summary_lines(plan), f"Plan: {options.out}", sep="\n")


if __name__ == "__main__":
    run_as_program(main)
