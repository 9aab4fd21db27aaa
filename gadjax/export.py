"""Write a model as one small folder, model.safetensors and model.json, which gadjax.load and --model open."""

import argparse
from collections.abc import Sequence

from gadjax.command import path, plain_errors
from gadjax.stored import check_model


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax export", description=__doc__)
    parser.add_argument("--model", required=True, help="a workdir, or a released checkpoint")
    parser.add_argument("--out", type=path, required=True, metavar="DIR")
    options = parser.parse_args(argv)
    check_model(options.model)

    from gadjax.exported import save_model
    from gadjax.loading import load

    save_model(options.out, load(options.model))
    print(f"Model: {options.out}")


if __name__ == "__main__":
    main()
