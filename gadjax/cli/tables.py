"""What `reproduce` and a sweep of `train` share: listing the runs, making them, and writing their table."""

import argparse
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from data_pipelines.errors import InputError, check_choice
from gadjax.cli.options import existing
from gadjax.cli.running import FAILURE, stdout_for_data
from gadjax.cli.signals import sigterm_requests

if TYPE_CHECKING:
    from gadjax.reproducing.cells import Cell
    from gadjax.reproducing.design import TableDesign
    from gadjax.reproducing.running import Failures
    from gadjax.reproducing.runs import Run


def add_run_options(parser: argparse.ArgumentParser, title: str) -> None:
    group = parser.add_argument_group(title)
    add = group.add_mutually_exclusive_group().add_argument
    add("--jobs", type=int, metavar="N", help="how many runs to make at once, each in a process of its own")
    add("--dry-run", action="store_true", help="print a command for each unfinished run, as for a Slurm array")
    add("--collect", action="store_true", help="run nothing, and write the table of what has finished")
    add("--only", metavar="RUN", help="make this run and what it needs, as the commands of --dry-run do")
    group.add_argument("--directory", type=existing, metavar="DIR", help="relative paths start in this folder")


def has_run_options(options: argparse.Namespace) -> bool:
    return bool(options.jobs is not None or options.dry_run or options.collect or options.only)


def make_table(
    name: str,
    design: "TableDesign",
    cells: Sequence["Cell"],
    out: Path,
    options: argparse.Namespace,
    words: Sequence[str],
    prepare: Callable[[Sequence["Run"]], None] = lambda runs: None,
) -> None:
    """`words` are the verb and the options that give these cells. `prepare` is called before any run is made."""
    from data_pipelines.terminal import console
    from gadjax.report.score_tables import as_markdown, tables_folder, write_tables
    from gadjax.reproducing.cells import runs_of
    from gadjax.reproducing.index import RUNS_FILE, write_index
    from gadjax.reproducing.tabulating import tabulate

    if options.jobs is not None and options.jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {options.jobs}.")
    runs = runs_of(cells)
    plugins = [f"--plugin={file.resolve()}" for file in options.plugin]
    start = [sys.executable, "-m", "gadjax", *words, *plugins, *["--blur"] * options.blur, f"--directory={Path.cwd()}"]

    def command_of(run: "Run") -> list[str]:
        return [*start, f"--only={run.name}"]

    if options.dry_run:
        _print_commands(runs, command_of)
        return
    if options.only:
        check_choice("--only", options.only, by_name := {run.name: run for run in runs})
        _end_with(_made(by_name[options.only].lineage, options, command_of, prepare), has_results=False)
        return

    folder = tables_folder(out, "table", RUNS_FILE)
    folder.check()
    console.print(_progress(runs))
    failures = {} if options.collect else _made(runs, options, command_of, prepare)
    if tables := tabulate(name, design, cells):
        with folder.drafted() as draft:
            write_tables(draft, "table", name, tables)
            write_index(draft, cells)
        console.print(f"\n{as_markdown(tables)}\nTable: {out / 'table.html'}, .md, .csv and .tex")
    elif not failures:
        raise InputError("None of this table's runs has finished, so there is nothing to collect.")
    _end_with(failures, has_results=bool(tables))


def _progress(runs: Sequence["Run"]) -> str:
    evaluations, finished = sum(bool(run.scored_with) for run in runs), sum(run.is_finished() for run in runs)
    return f"Trainings: {len(runs) - evaluations}. Further evaluations: {evaluations}. Finished: {finished}."


def _print_commands(runs: Sequence["Run"], command_of: Callable[["Run"], list[str]]) -> None:
    unfinished = [run for run in runs if not run.is_finished()]
    waiting = [run for run in unfinished if run.needs is not None and not run.needs.is_finished()]
    lines = [shlex.join(command_of(run)) for run in sorted(unfinished, key=waiting.__contains__)]
    if any(len(line.splitlines()) > 1 for line in lines):
        raise InputError("A setting or a path has a line break in it, so its command doesn't fit on one line.")
    with stdout_for_data() as write:
        write("".join(f"{line}\n" for line in lines))
        print(_progress(runs))
        if waiting:
            print(f"From line {len(lines) - len(waiting) + 1} on, each waits for an earlier run, or else makes it.")


def _made(
    runs: Sequence["Run"],
    options: argparse.Namespace,
    command_of: Callable[["Run"], list[str]],
    prepare: Callable[[Sequence["Run"]], None],
) -> "Failures":
    from gadjax.reproducing.running import make_in_turn, make_side_by_side
    from gadjax.reproducing.staleness import check_same_data
    from gadjax.training.hooks import Hooks

    prepare(runs)
    check_same_data(runs)
    if (options.jobs or 1) == 1:
        return make_in_turn(runs, Hooks(stop_requests=sigterm_requests), options.blur)
    # Otherwise the first process would take three quarters of a GPU.
    environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **os.environ}
    return make_side_by_side(runs, options.jobs, command_of, environment)


def _end_with(failures: "Failures", has_results: bool) -> None:
    from data_pipelines.terminal import printable

    if not failures:
        return
    if not has_results and isinstance(first := next(iter(failures.values())), InputError):
        raise first
    causes = [f"  {name}: {str(error).splitlines()[0]}" for name, error in failures.items()]
    summary = "error: These runs failed. The same command tries them again, and keeps the others.\n"
    print(printable(summary + "\n".join(causes)), file=sys.stderr)
    sys.exit(FAILURE)
