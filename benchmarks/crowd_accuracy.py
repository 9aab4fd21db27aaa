"""Train the bundled model's recipe with 3 seeds, and score the held-out splits beside the baselines.

    python benchmarks/crowd_accuracy.py DIR [--runs runs/crowd_accuracy]

DIR holds the folders jrdb, social_cad and eth_ucy. Each seed trains four models: one on everything, for JRDB's
validation split and Social-CAD's test split, and one without each ETH/UCY scene. Running it again resumes.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

SCENES = ("seq_eth", "students03", "zara01")
BASELINES = ("distance_rule", "default_distance_rule", "everyone_alone")


def scores(report: Path, key: str, *command: object) -> list[float]:
    """The model's and the baselines', after running the gadjax command if its report is missing."""
    if not (file := report / "metrics.json").exists():
        subprocess.run([sys.executable, "-m", "gadjax", *map(str, command)], check=True, stdout=sys.stderr)
    metrics = json.loads(file.read_text())
    return [metrics[key], *(metrics[name][key] for name in BASELINES)]


def scores_of_seed(root: Path, runs: Path, seed: int) -> dict[str, list[float]]:
    def trained(name: str, *options: str) -> list[float]:
        command = "train", "--config", "bundled", f"--config.data.root={root}", f"--config.seed={seed}", *options
        return scores(runs / name / "report", "f1", *command, "--workdir", runs / name)

    rows = {"JRDB validation, F1": trained("all")}
    command = "evaluate", "--model", runs / "all", "--config.data.split=social_cad", "--out", runs / "social_cad"
    rows["Social-CAD test, membership accuracy"] = scores(runs / "social_cad", "membership_accuracy", *command)
    rows["Social-CAD test, F1"] = scores(runs / "social_cad", "f1", *command)
    left_out = {
        f"{scene} left out, F1": trained(scene, "--config.data.split=eth_ucy", f"--config.data.test={scene}")
        for scene in SCENES
    }
    return rows | left_out | {"ETH/UCY mean, F1": np.mean(list(left_out.values()), axis=0).tolist()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", type=Path, metavar="DIR")
    parser.add_argument("--runs", type=Path, default=Path("runs/crowd_accuracy"))
    parser.add_argument("--seeds", type=int, nargs="+", default=(0, 1, 2))
    options = parser.parse_args()
    seeds = [scores_of_seed(options.root, options.runs / f"seed{seed}", seed) for seed in options.seeds]
    print("| | mean | each seed | distance rule | untuned rule | everyone alone |\n" + "| --- " * 6 + "|")
    for name in seeds[0]:
        model, baselines = [rows[name][0] for rows in seeds], seeds[0][name][1:]
        cells = [[np.mean(model)], model, *([value] for value in baselines)]
        print(f"| {name} | {' | '.join(', '.join(f'{value:#.3g}' for value in cell) for cell in cells)} |")


if __name__ == "__main__":
    main()
