"""Check a data set, write its statistics and a picture of its labels into the workdir, and build its records."""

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
    from gadjax.report.data_tables import cafe_tables, table_by_split, table_by_video
    from gadjax.report.folder import labels_folder, write_labels
    from gadjax.report.statistics_folder import statistics_folder, write_statistics
    from gadjax.report.terminal import print_statistics

    labels_folder(options.workdir).check()
    statistics_folder(options.workdir).check()
    data, model = read_data(settings, to_show=True), settings.model if isinstance(settings, ActivitySettings) else None
    by_split, is_cafe = table_by_split(data, model), settings.data.format == "cafe"
    by_part = cafe_tables(data, model) if is_cafe else [table_by_video(data, model)]
    print_statistics([by_split, *by_part] if is_cafe else [by_split])  # videos can be hundreds
    print(f"Statistics: {write_statistics(options.workdir, data, [by_split, *by_part])}")
    print(f"Labels: {write_labels(options.workdir, data, options.blur)}")
    if settings.needs_pixels and (store := kind_of(settings).store(settings, data)) is not None:
        print(store)


if __name__ == "__main__":
    run_as_program(main)
