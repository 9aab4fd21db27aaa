"""Train a model, resuming if its workdir holds a checkpoint. Then score it and write WORKDIR/report."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from gadjax.command import CONFIG_HELP, parse, plain_errors


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax train", description=__doc__)
    parser.add_argument("--config", required=True, help=CONFIG_HELP)
    parser.add_argument("--workdir", type=Path, help="default: runs/<config name>")
    parser.add_argument("--export", type=Path, metavar="DIR", help="also write the trained model as one small folder")
    options, overrides = parse(parser, argv)

    from gadjax.config import load_config

    config = load_config(options.config, overrides)

    from gadjax.experiment import train_and_evaluate
    from gadjax.report.summary import print_scores

    workdir = (options.workdir or Path("runs") / Path(options.config).stem).expanduser()
    print_scores(
        train_and_evaluate(config, workdir, options.export and options.export.expanduser()), workdir / "report"
    )


if __name__ == "__main__":
    main()
