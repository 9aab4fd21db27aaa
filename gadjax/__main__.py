"""`gadjax VERB ...`, the same as `python -m gadjax.VERB ...`."""

import argparse
import importlib
import sys

VERBS = {
    "predict": "find the groups in a video or a file of tracks",
    "train": "train a model, then score it and write its report",
    "prepare": "check a data set, draw its labels and build its records",
    "evaluate": "score a model, or a file of predictions",
    "compare": "put the scores of several runs in one table",
    "export": "write a model as one small folder",
}


def main() -> None:
    parser = argparse.ArgumentParser("gadjax", description="Find who is together in a video, and what they are doing.")
    verbs = parser.add_subparsers(dest="verb", required=True)
    for verb, summary in VERBS.items():
        verbs.add_parser(verb, help=summary)
    importlib.import_module(f"gadjax.{parser.parse_args(sys.argv[1:2]).verb}").main(sys.argv[2:])


if __name__ == "__main__":
    main()
