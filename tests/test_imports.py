"""The layers, read off the real import graph, and the slow libraries that must stay out of quick paths."""

import ast
import graphlib
import io
import re
import subprocess
import sys
import tokenize
from collections import Counter

import pytest

from tests.builders import ROOT

SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("gadjax", "data_pipelines")
    for path in (ROOT / package).rglob("*.py")
}
TREES = {name: ast.parse(path.read_text()) for name, path in SOURCES.items()}
VERBS = ["train", "prepare", "evaluate", "predict", "compare", "export", "plan", "render", "reproduce"]
LAYERS = [
    ["__main__"],
    VERBS,
    ["cli", ""],
    ["reproducing"],
    ["api"],
    ["experiment", "planning", "predicting"],
    ["report"],
    ["results", "evaluation", "training", "data"],
    ["models", "detection"],
    ["naming"],
    ["backbones", "grouping"],
    ["storage"],
    ["ops", "config"],
]
"""From the top. A part of gadjax may import itself, the layers below its own, and data_pipelines."""


def imports_of(module):
    """Wherever they stand: inside functions and for type checkers too."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            for alias in node.names:
                yield name if (name := f"{node.module}.{alias.name}") in SOURCES else node.module


GRAPH = {module: set(imports_of(module)) for module in SOURCES}


def part_of(module):
    return "".join(module.split(".")[1:2])


def importers(pattern, among):
    return [
        (module, name)
        for module in GRAPH
        for name in GRAPH[module]
        if re.match(among, module) and re.match(pattern, name)
    ]


def test_there_is_no_cycle():
    assert set(graphlib.TopologicalSorter(GRAPH).static_order()) >= set(SOURCES)


def test_imports_run_downwards_only():
    depth = {part: number for number, layer in enumerate(LAYERS) for part in layer}
    upwards = [
        (module, name)
        for module, name in importers(r"gadjax\b", among="gadjax")
        if part_of(name) != part_of(module) and depth[part_of(name)] <= depth[part_of(module)]
    ]
    assert not upwards


@pytest.mark.parametrize(
    ("among", "unwanted"),
    [
        ("data_pipelines", "gadjax|jax$|jax\\.|flax"),
        ("gadjax", "configs|tensorflow$"),
        (r"gadjax\.ops", "data_pipelines"),
        (r"gadjax\.(grouping|config|report|results|evaluation\.metrics)", r"jax$|jax\.|flax"),
        (r"gadjax\.training", r"gadjax\.models\.(?!base$)"),
        (r"gadjax\.models\.relative", r"gadjax\.models\.(activity|group_transformer)"),
        (r"gadjax\.models\.group_transformer", r"gadjax\.models\.(activity|relative)"),
        # A name in a string would hide an import from this graph, and from mypy.
        ("gadjax|data_pipelines", "pkgutil|importlib$"),
    ],
)
def test_what_a_part_must_not_know(among, unwanted):
    assert not importers(unwanted, among)


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        (
            [name for name in SOURCES if re.match(r"data_pipelines(?!.*(records|stream|setup))", name)],
            ["jax", "tensorflow"],
        ),
        (["gadjax.__main__"], ["jax", "numpy", "tensorflow"]),
        (
            ["gadjax.experiment", "gadjax.evaluation.of_files", "gadjax.api.metrics", "gadjax.models.distance"]
            + ["gadjax.predicting.rendering", "gadjax.results.data_frames"]
            + [name for name in SOURCES if name.startswith(("gadjax.report", "gadjax.config"))],
            ["jax", "tensorflow"],
        ),
        ([name for name in SOURCES if name.startswith("gadjax")], ["tensorflow", "torch"]),
    ],
)
def test_slow_libraries_are_not_imported(modules, unwanted):
    program = f"import sys, {', '.join(modules)}; print([name for name in {unwanted} if name in sys.modules])"
    result = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=True)
    assert (result.stdout.strip(), result.stderr) == ("[]", "")


def test_few_modules_lie_loose_and_both_packages_are_typed():
    for package, most in {"gadjax": 14, "data_pipelines": 8}.items():
        assert len([*(ROOT / package).glob("*.py")]) <= most and (ROOT / package / "py.typed").exists()
    words = (
        token.string for path in SOURCES.values() for token in tokenize.tokenize(io.BytesIO(path.read_bytes()).readline)
    )
    assert sum(word == "Any" for word in words) <= 40


def test_no_two_classes_share_a_name():
    names = Counter(node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert not [name for name, count in names.items() if count > 1]


def test_only_the_command_line_changes_the_environment_loggers_signals_or_jaxs_settings():
    change = re.compile(
        r"environ(\[.*\] *=[^=]|\.(setdefault|update|pop))|putenv|logging|signal\.signal|config\.update\("
    )
    changing = {name for name, path in SOURCES.items() if change.search(path.read_text())}
    assert changing == {"gadjax.cli.process", "gadjax.cli.signals"}
