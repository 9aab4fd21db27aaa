"""Make a paper's table: train and score what it needs, and write it as HTML, Markdown, CSV and LaTeX.

Tables share their runs, and the same command resumes. --config.KEY=VALUE changes a setting of every row that has it.
"""

import argparse
import dataclasses
from collections.abc import Sequence
from pathlib import Path

from data_pipelines.errors import InputError
from gadjax.cli.options import as_options, parse, path
from gadjax.cli.process import compile_quickly
from gadjax.cli.running import command, run_as_program
from gadjax.cli.tables import add_run_options, make_table


@command()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax reproduce", description=__doc__)
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="such as cafe/table2. Without one, the tables are listed")
    add("--seeds", nargs="+", metavar="N", help="as in 0,1,2 or 0-2. The default is 0")
    add("--rows", nargs="+", action="extend", default=[], metavar="ROW", help="only these rows")
    add("--add", nargs="+", action="extend", default=[], metavar="ROW", help="also these optional rows")
    add("--small", action="store_true", help="try it in minutes, with tiny models on generated data")
    add("--positions", action="store_true", help="use no pixels, so that the labels are enough")
    add("--workdir", type=path, default=Path("runs/reproduce"), metavar="DIR", help="default: %(default)s")
    add("--out", type=path, metavar="DIR", help="for the table. The default is WORKDIR/NAME")
    add("--blur", action="store_true", help="blur the heads in the pictures of the runs' reports")
    add_run_options(parser, "how the runs are made")
    options, overrides = parse(parser, argv, trains=True)
    if options.small:
        compile_quickly()
    if options.name is None:
        _list_tables()
    else:
        _reproduce(options, overrides)


def _list_tables() -> None:
    from gadjax.reproducing.tables import TABLES

    for name, table in TABLES.items():
        print(f"{name:<26}{table.title}")
        for option, is_optional in {"--rows": False, "--add": True}.items():
            if names := [row.name.partition("/")[0] for row in table.rows if row.is_optional == is_optional]:
                print(f"{'':<28}{option} {','.join(dict.fromkeys(names))}")


def _reproduce(options: argparse.Namespace, overrides: dict[str, str]) -> None:
    from gadjax.reproducing.cells import cells_of
    from gadjax.reproducing.choices import Choices, chosen_rows, seeds_in, table_name, words_in
    from gadjax.reproducing.runs import Run
    from gadjax.reproducing.small import generate_data
    from gadjax.reproducing.tables import TABLES

    if options.seeds and "seed" in overrides:
        raise InputError("--seeds and --config.seed say the same thing. Pass one of them.")
    name, seeds = table_name(options.name), seeds_in(options.seeds or [overrides.pop("seed", "0")])
    choices = Choices(options.workdir.resolve(), overrides, seeds, options.small, options.positions)
    table = TABLES[name]
    rows = chosen_rows(table, words_in(options.rows), words_in(options.add))
    if choices.has_no_pixels and (left_out := [row.title for row in rows if row.needs_pixels]):
        note = f"These rows need pixels, and are left out: {'; '.join(dict.fromkeys(left_out))}."
        table = dataclasses.replace(table, notes=(note, *table.notes))
        if not (rows := [row for row in rows if not row.needs_pixels]):
            raise InputError(note)

    def prepare(runs: Sequence[Run]) -> None:
        if choices.small:
            generate_data(choices.home, (run.settings for run in runs))

    variants = [variant for variant in ("small", "positions") if getattr(options, variant)]
    lists = {"seeds": map(str, seeds), "rows": words_in(options.rows), "add": words_in(options.add)}
    words = ["reproduce", name, *(f"--{variant}" for variant in variants), *as_options(overrides)]
    words += [f"--{option}={listed}" for option, values in lists.items() if (listed := ",".join(values))]
    out = options.out or options.workdir / "-".join([name, *variants])
    make_table(
        name, table, cells_of(table, rows, choices), out, options, [*words, f"--workdir={choices.home}"], prepare
    )


if __name__ == "__main__":
    run_as_program(main)
