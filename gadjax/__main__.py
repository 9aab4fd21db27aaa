"""`gadjax VERB ...`, the same as `python -m gadjax.VERB ...`."""

import argparse
import sys

from gadjax import compare, evaluate, export, plan, predict, prepare, render, reproduce, train
from gadjax.cli.running import run_as_program

VERBS = {
    "predict": (predict.main, "find the groups in a video or a file of tracks"),
    "render": (render.main, "make a result again from its corrected groups and tracks"),
    "train": (train.main, "train a model, then score it and write its report"),
    "plan": (plan.main, "say whether training fits a GPU, without one"),
    "prepare": (prepare.main, "check a data set, draw its labels and build its records"),
    "evaluate": (evaluate.main, "score a model, or a file of predictions"),
    "compare": (compare.main, "put the scores of several runs in one table"),
    "reproduce": (reproduce.main, "train and score all that a paper's table needs, and write it"),
    "export": (export.main, "write a model as one small folder"),
}


def main() -> None:
    parser = argparse.ArgumentParser("gadjax", description="Find who is together in a video, and what they are doing.")
    verbs = parser.add_subparsers(dest="verb", required=True)
    for verb, (_, summary) in VERBS.items():
        verbs.add_parser(verb, help=summary)
    run, _ = VERBS[parser.parse_args(sys.argv[1:2]).verb]
    run_as_program(lambda: run(sys.argv[2:]))


if __name__ == "__main__":
    main()
