"""Check a data set, print its statistics and build its records."""

import argparse
from collections.abc import Sequence

from gadjax.command import CONFIG_HELP, parse, plain_errors


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax prepare", description=__doc__)
    parser.add_argument("--config", required=True, help=CONFIG_HELP)
    options, overrides = parse(parser, argv)

    from gadjax.config import load_config

    config = load_config(options.config, overrides)

    from gadjax.data import open_records, read_data
    from gadjax.report.summary import print_statistics

    data = read_data(config)
    print_statistics(data, config.model.tokens if config.model.kind == "activity" else None)
    if (records := open_records(config, data)) is not None:
        print(records)


if __name__ == "__main__":
    main()
