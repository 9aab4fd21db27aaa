"""Make a result again from its groups.csv and its tracks, as you have corrected them. It runs no model.

The folder remembers --blur, --zones, --start-time and --no-overlay.
"""

import argparse
from collections.abc import Sequence

from gadjax.cli.options import add_presentation, existing
from gadjax.cli.process import tolerate_the_terminal
from gadjax.cli.running import command, run_as_program


@command()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax render", description=__doc__)
    add = parser.add_argument
    add("folder", type=existing, metavar="DIR", help="a result of predict, or a folder of many")
    add("--video", type=existing, help="the original video or frames, where the folder has none or only blurred ones")
    add("--overlay", action="store_true", default=None, help="draw groups.mp4, though an earlier run skipped it")
    add("--no-overlay", action="store_false", dest="overlay", help="skip groups.mp4 and the pictures of the groups")
    add_presentation(parser)
    options = parser.parse_args(argv)
    tolerate_the_terminal()

    from gadjax.predicting.rendering import render_prediction

    render_prediction(**vars(options))


if __name__ == "__main__":
    run_as_program(main)
