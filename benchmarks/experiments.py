"""Train a table's runs, and compare them. Running it again resumes.

    python benchmarks/experiments.py cafe          the five methods and the ablations, on the generated café
    python benchmarks/experiments.py real  DIR     the methods that need no pixels, on real labels, with 3 seeds
    python benchmarks/experiments.py folds DIR     the positions model on four folds of the training splits

DIR holds the folders jrdb and social_cad.
"""

import argparse
import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Runs = dict[str, tuple[str, dict[str, object]]]
"""Each one's folder -> its config, and the settings that it changes."""

BASELINES = ("arg", "joint", "jrdb_base")
ABLATIONS = {
    "4_tokens": {"model.tokens": 4},
    "no_self_attention": {"model.self_attention": False},
    "no_cross_attention": {"model.cross_attention": False},
    "no_grouping_attention": {"model.grouping_attention": False},
    "no_distance_mask": {"model.distance_limit": 2},
    "no_consistency_loss": {"loss.consistency": 0},
}


def cafe(root: Path, folder: Path) -> Runs:
    methods = {name: {"model.method": name} for name in ("grouping_transformer", *BASELINES, "hgc")}
    return {name: ("demo", dict(settings)) for name, settings in (methods | ABLATIONS).items()}


def data_sets(root: Path) -> dict[str, dict[str, object]]:
    # Social-CAD's validation sequences are part of its published training split.
    social_cad = {"data.format": "social_cad", "data.train_on_validation": True, "model.min_group_size": 1}
    return {
        "social_cad": {"data.root": root / "social_cad", "model.tokens": 16, **social_cad},
        "jrdb": {"data.root": root / "jrdb"},
    }


def crowd(root: Path, folder: Path, **settings: object) -> Path:
    """The bundled recipe with this seed or fold, whose groups are the proposals."""
    if not (folder / "model" / "model.safetensors").exists():
        options = (f"--config.{key}={value}" for key, value in {"data.root": root, **settings}.items())
        gadjax(
            "train",
            "--config",
            "bundled",
            *options,
            "--workdir",
            folder,
            "--export",
            folder / "model",
            stdout=sys.stderr,
        )
    return folder / "model"


def real(root: Path, folder: Path) -> Runs:
    runs = {}
    for seed in range(3):
        methods = {"with_proposals": {"model.proposals": crowd(root, folder / f"crowd/seed{seed}", seed=seed)}}
        methods |= {
            name: {"model.proposals": "", "model.method": name} for name in ("grouping_transformer", *BASELINES)
        }
        for (data, settings), (method, changes) in itertools.product(data_sets(root).items(), methods.items()):
            runs[f"{data}/{method}/seed{seed}"] = "positions", settings | changes | {"seed": seed}
    return runs


def folds(root: Path, folder: Path) -> Runs:
    runs = {}
    for fold, (data, settings) in itertools.product(range(4), data_sets(root).items()):
        proposals = crowd(root, folder / f"crowd/fold{fold}", **{"data.fold": fold})
        runs[f"{data}/fold{fold}"] = "positions", settings | {"data.fold": fold, "model.proposals": proposals}
    return runs


def gadjax(*arguments: object, **options: object) -> None:
    subprocess.run([sys.executable, "-m", "gadjax", *map(str, arguments)], check=True, **options)


def main() -> None:
    tables = {table.__name__: table for table in (cafe, real, folds)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("root", type=Path, nargs="?", default=Path("data"), metavar="DIR")
    parser.add_argument("--runs", type=Path, default=Path("runs/experiments"))
    parser.add_argument("--jobs", type=int, default=1, help="how many runs train at once")
    options = parser.parse_args()
    runs = tables[options.table](options.root, folder := options.runs / options.table)

    def train(name: str) -> None:
        if not (folder / name / "report" / "metrics.json").exists():
            print(f"Training {name}", file=sys.stderr)
            settings = (f"--config.{key}={value}" for key, value in runs[name][1].items())
            gadjax("train", "--config", runs[name][0], *settings, "--workdir", folder / name, stdout=subprocess.DEVNULL)

    if options.table == "cafe":
        gadjax("prepare", "--config", "demo", "--workdir", folder, stdout=sys.stderr)
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(train, runs))
    gadjax("compare", *(folder / name for name in runs), "--out", folder)


if __name__ == "__main__":
    main()
