"""Score a model on a split of its data set, or a file of predictions against the truth."""

import argparse
from collections.abc import Sequence

from gadjax.command import existing, parse, path, plain_errors
from gadjax.stored import check_model


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax evaluate", description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--model",
        help="a workdir, an exported folder, a released checkpoint, or bundled; --config.data.KEY=VALUE applies",
    )
    source.add_argument(
        "--benchmark", choices=("cafe", "jrdb", "social_cad", "groups"), help="the format of the two files"
    )
    parser.add_argument("--split", help="with --model: train, validation or test (the default)")
    parser.add_argument("--truth", type=existing)
    parser.add_argument("--predictions", type=existing)
    parser.add_argument("--out", type=path, help="for a workdir, the default is its report or report-<split> folder")
    options, overrides = parse(parser, argv)
    if options.benchmark and not (options.truth and options.predictions and options.out):
        parser.error("--benchmark needs --truth, --predictions and --out")
    if (options.split or overrides) if options.benchmark else (options.truth or options.predictions):
        parser.error("--split and --config.KEY go with --model, and --truth and --predictions with --benchmark")
    if options.model:
        check_model(options.model)

    from gadjax.report.folder import write_report
    from gadjax.report.summary import print_scores

    if options.benchmark:
        from gadjax.score_files import score_files

        evaluation = score_files(options.benchmark, options.truth, options.predictions)
        write_report(options.out, evaluation, with_predictions=False)
        print_scores(evaluation.metrics, options.out)
    else:
        from gadjax.experiment import evaluate_model

        print_scores(*evaluate_model(options.model, options.split, options.out, overrides))


if __name__ == "__main__":
    main()
