"""Check a data set, print its statistics, draw its labels in WORKDIR/labels.html and build its records."""

import argparse
from collections.abc import Sequence

from gadjax.api import load_config
from gadjax.cli.options import add_config, parse
from gadjax.cli.running import command, run_as_program


@command()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax prepare", description=__doc__)
    add_config(parser)
    parser.add_argument("--blur", action="store_true", help="blur the heads in labels.html")
    options, overrides = parse(parser, argv)

    from gadjax.config.activity import ActivitySettings
    from gadjax.config.parsing import settings_of

    settings = settings_of(load_config(options.config, overrides))

    from gadjax.data.opening import read_data
    from gadjax.models.kinds import kind_of
    from gadjax.report.folder import labels_folder, write_labels
    from gadjax.report.terminal import print_statistics

    labels_folder(options.workdir).check()
    data = read_data(settings, to_show=True)
    print_statistics(data, settings.model if isinstance(settings, ActivitySettings) else None)
    print(f"Labels: {write_labels(options.workdir, data, options.blur)}")
    if settings.needs_pixels and (store := kind_of(settings).store(settings, data)) is not None:
        print(store)


if __name__ == "__main__":
    run_as_program(main)
