"""Put runs' scores in one table, as HTML, Markdown, CSV and LaTeX, and draw their groups on the same frames."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from gadjax.cli.options import existing, parse, path
from gadjax.cli.running import command, run_as_program


@command()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax compare", description=__doc__)
    parser.add_argument("runs", nargs="+", type=existing, metavar="RUN", help="a workdir, or the --out of evaluate")
    parser.add_argument("--out", type=path, default=Path("runs/comparison"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--blur", action="store_true", help="blur the heads in the pictures")
    options, overrides = parse(parser, argv)
    if overrides:
        parser.error("compare takes no --config.KEY")

    from gadjax.evaluation.comparison import compare
    from gadjax.report.comparison import write_comparison
    from gadjax.report.score_tables import as_markdown

    write_comparison(options.out, tables := compare(options.runs), options.blur)
    print(f"{as_markdown(tables)}\nTables and pictures: {options.out / 'comparison.html'}, .md, .csv and .tex")


if __name__ == "__main__":
    run_as_program(main)
