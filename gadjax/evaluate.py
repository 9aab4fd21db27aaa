"""Score a model on a split of its data set, or a file of predictions against the truth."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from data_pipelines.errors import InputError
from gadjax.cli.options import existing, parse, path
from gadjax.cli.running import command, run_as_program


@command()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax evaluate", description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--model",
        help="a workdir, an exported folder, a released checkpoint, or bundled; --config.data.KEY=VALUE applies",
    )
    source.add_argument(
        "--benchmark", choices=("cafe", "jrdb", "jrdb_par", "social_cad", "groups"), help="the format of the two files"
    )
    parser.add_argument("--split", help="with --model: train, validation or test (the default)")
    parser.add_argument("--truth", type=existing)
    parser.add_argument("--predictions", type=existing)
    parser.add_argument("--fps", type=float, help="with --benchmark groups: the frame rate, if the folder has none")
    parser.add_argument(
        "--whole-recording", action="store_true", help="score one group for each person, even if the labels have time"
    )
    parser.add_argument("--out", type=path, help="for a workdir, the default is its report or report-<split> folder")
    parser.add_argument("--blur", action="store_true", help="blur the heads in the report's pictures")
    options, overrides = parse(parser, argv)
    if options.benchmark and not (options.truth and options.predictions and options.out):
        parser.error("--benchmark needs --truth, --predictions and --out")
    if (options.split or overrides) if options.benchmark else (options.truth or options.predictions):
        parser.error("--split and --config.KEY go with --model, and --truth and --predictions with --benchmark")
    if options.fps is not None and options.benchmark != "groups":
        parser.error("--fps goes with --benchmark groups, and --config.data.fps with --model")
    if options.whole_recording and options.benchmark not in (None, "groups"):
        parser.error("--whole-recording goes with --model or --benchmark groups")
    if options.benchmark:
        _score_files(options)
    else:
        _score_model(options, overrides | ({"data.whole_recording": "true"} if options.whole_recording else {}))


def _score_files(options: argparse.Namespace) -> None:
    from gadjax.evaluation.of_files import score_files
    from gadjax.report.folder import report_folder, write_report
    from gadjax.report.terminal import print_scores

    report_folder(options.out, None).check()
    evaluation = score_files(
        options.benchmark, options.truth, options.predictions, options.fps, options.whole_recording
    )
    write_report(options.out, evaluation, with_predictions=False, blur=options.blur)
    print_scores(evaluation.metrics, options.out)


def _score_model(options: argparse.Namespace, overrides: dict[str, str]) -> None:
    from gadjax.storage.sources import model_source
    from gadjax.storage.workdir import Workdir

    source = model_source(options.model)
    workdir = source if isinstance(source, Workdir) else None
    if options.out is None and (overrides or workdir is None):
        raise InputError("Pass --out DIR for the report: only a workdir on its own data has a default.")

    from gadjax.experiment import evaluate_trained
    from gadjax.models.loading import load_trained
    from gadjax.report.terminal import print_scores

    # A released checkpoint doesn't hold its settings, so the user may have to give them.
    stated = {key: value for key, value in overrides.items() if isinstance(source, Path) and key.startswith("model.")}
    others = {key: value for key, value in overrides.items() if key not in stated}
    model = load_trained(options.model, stated)
    scored = evaluate_trained(model, options.split, others, options.out, workdir, options.blur)
    print_scores(scored.metrics, scored.folder or options.out)


if __name__ == "__main__":
    run_as_program(main)
