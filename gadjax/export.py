"""Write a model as one small folder, model.safetensors and model.json, which gadjax.load and --model open."""

import argparse
from collections.abc import Sequence

from gadjax.api import load, save_model
from gadjax.cli.options import parse, path
from gadjax.cli.running import command, run_as_program


@command()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax export", description=__doc__)
    parser.add_argument("--model", required=True, help="a workdir, or a released checkpoint")
    parser.add_argument("--out", type=path, required=True, metavar="DIR")
    options, overrides = parse(parser, argv)

    from gadjax.storage.exports import ExportFolder

    ExportFolder(options.out).check()
    save_model(options.out, load(options.model, overrides=overrides))
    print(f"Model: {options.out}")


if __name__ == "__main__":
    run_as_program(main)
