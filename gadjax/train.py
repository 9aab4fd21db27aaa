"""Train a model, resuming if its workdir holds a checkpoint. Then score it and write WORKDIR/report.

Several values, as in --config.seed=0,1,2, make a sweep: a run for each, and one table of them all.
"""

import argparse
import contextlib
from collections.abc import Sequence
from pathlib import Path

from data_pipelines.errors import InputError
from gadjax.api import load_config
from gadjax.cli.options import add_cluster, add_config, as_options, parse, path
from gadjax.cli.process import forgo_default_cache
from gadjax.cli.running import command, run_as_program
from gadjax.cli.signals import sigterm_requests
from gadjax.cli.tables import add_run_options, has_run_options, make_table


@command()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax train", description=__doc__)
    add_config(parser)
    parser.add_argument("--export", type=path, metavar="DIR", help="also write the trained model as one small folder")
    parser.add_argument("--blur", action="store_true", help="blur the heads in the report's pictures")
    add_cluster(parser, "several processes, each started with the same command and workdir")
    add_run_options(parser, "a sweep's runs")
    options, overrides = parse(parser, argv, trains=True)

    from gadjax.reproducing.sweeps import swept_values
    from gadjax.training.cluster import Cluster

    if swept := swept_values(options.config, overrides):
        _sweep(options, overrides, swept)
        return
    if has_run_options(options):
        parser.error("--jobs, --dry-run, --collect and --only go with a sweep, such as --config.seed=0,1,2")
    if not (options.distributed or options.coordinator):
        _train(options, overrides, is_lead=True)
        return
    cluster = Cluster(options.coordinator, options.processes, options.process)
    if not cluster.is_one_machine:
        forgo_default_cache()

    from data_pipelines.footage.frame_folder import frames_checked_elsewhere
    from gadjax.training.hosts import check_shared, joined

    # They join first, so that a mistake in one process ends the others too.
    with joined(cluster) as is_lead, contextlib.nullcontext() if is_lead else frames_checked_elsewhere():
        check_shared(options.workdir)
        _train(options, overrides, is_lead, is_alone=False)


def _sweep(options: argparse.Namespace, overrides: dict[str, str], swept: dict[str, list[str]]) -> None:
    from gadjax.reproducing.sweeps import sweep_cells

    if options.export or options.distributed or options.coordinator:
        raise InputError(
            f"{next(iter(swept))} has several values, and --export and a job of several processes are for one run."
        )
    home: Path = options.workdir.resolve()
    design, cells = sweep_cells(options.config, overrides, swept, home)
    words = ["train", f"--config={options.config}", *as_options(overrides), f"--workdir={home}"]
    make_table(Path(options.config).stem, design, cells, options.workdir / "sweep", options, words)


def _train(options: argparse.Namespace, overrides: dict[str, str], is_lead: bool, is_alone: bool = True) -> None:
    from gadjax.config.parsing import settings_of

    settings = settings_of(load_config(options.config, overrides))

    from gadjax.experiment import run_experiment
    from gadjax.report.terminal import print_scores
    from gadjax.storage.exports import ExportFolder
    from gadjax.storage.workdir import Workdir
    from gadjax.training.hooks import Hooks

    hooks = Hooks(stop_requests=sigterm_requests) if is_alone else Hooks()  # among several, JAX catches SIGTERM
    workdir, export = Workdir(options.workdir), options.export and ExportFolder(options.export)
    print_scores(run_experiment(settings, workdir, hooks, export, is_lead, options.blur), workdir.report)


if __name__ == "__main__":
    run_as_program(main)
