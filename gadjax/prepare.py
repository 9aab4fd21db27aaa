"""Check a data set, print its statistics, draw its labels in WORKDIR/labels.html and build its records."""

import argparse
from collections.abc import Sequence

from gadjax.command import add_config, parse, plain_errors


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax prepare", description=__doc__)
    add_config(parser)
    options, overrides = parse(parser, argv)

    from gadjax.config import load_config

    config = load_config(options.config, overrides)

    from gadjax.data import open_records, read_data
    from gadjax.report.folder import write_labels
    from gadjax.report.summary import print_statistics

    data = read_data(config, to_show=True)
    print_statistics(data, config.model.tokens if config.model.kind == "activity" else None)
    print(f"Labels: {write_labels(options.workdir, data)}")
    if (records := open_records(config, data)) is not None:
        print(records)


if __name__ == "__main__":
    main()
