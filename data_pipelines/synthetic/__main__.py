"""`python -m data_pipelines.synthetic DIR` writes the generated café."""

import argparse
from pathlib import Path

from data_pipelines.errors import InputError
from data_pipelines.synthetic.cafe import generate_cafe


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a synthetic café in the folder layout of the Café data set.")
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--clips", type=int, default=argparse.SUPPRESS, help="clips in each of the 24 videos")
    parser.add_argument("--frames", type=int, default=argparse.SUPPRESS, help="frames in each clip")
    parser.add_argument("--size", type=int, nargs=2, default=argparse.SUPPRESS, metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--seed", type=int, default=argparse.SUPPRESS)
    parser.add_argument("--hard", action="store_true", help="neighbouring groups share an activity, among other things")
    try:
        generate_cafe(**vars(parser.parse_args()))
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
