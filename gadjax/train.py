"""Train a model, resuming if its workdir holds a checkpoint. Then score it and write WORKDIR/report."""

import argparse
from collections.abc import Sequence

from gadjax.command import add_config, parse, path, plain_errors


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax train", description=__doc__)
    add_config(parser)
    parser.add_argument("--export", type=path, metavar="DIR", help="also write the trained model as one small folder")
    options, overrides = parse(parser, argv)

    from gadjax.config import load_config

    config = load_config(options.config, overrides)

    from gadjax.experiment import train_and_evaluate
    from gadjax.report.summary import print_scores

    print_scores(train_and_evaluate(config, options.workdir, options.export), options.workdir / "report")


if __name__ == "__main__":
    main()
