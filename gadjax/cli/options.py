"""The options that several commands share, and the parsing of a config's overrides."""

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from data_pipelines.errors import InputError, check_local, path_suggestion
from gadjax.cli.process import set_up_process

_PREFIX = "--config."


def path(text: str) -> Path:
    try:
        check_local(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return Path(text).expanduser()


def existing(text: str) -> Path:
    if not (found := path(text)).exists():
        raise argparse.ArgumentTypeError(f"there is no {found}. {path_suggestion(found)}".strip())
    return found


def add_config(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", required=True, help="a file, or a shipped config's name. Change a setting with --config.KEY=VALUE")
    add("--init", metavar="MODEL", help="start from bundled, a workdir, an exported folder or a released checkpoint")
    add("--workdir", type=path, metavar="DIR", help="default: runs/<config name>")


def add_presentation(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--blur", action="store_true", help="blur heads in every picture and video, and keep no unblurred copy")
    add("--start-time", metavar="TIME", help="the clock at the first frame, as 14:30:00 or 2025-06-01T14:30:00+02:00")
    add("--zones", type=existing, metavar="FILE", help="named polygons: a CSV of zone,x,y, JSON, GeoJSON or LabelMe")


def add_cluster(parser: argparse.ArgumentParser, title: str) -> None:
    add = parser.add_argument_group(title).add_argument
    add("--distributed", action="store_true", help="find the others from the environment of Slurm or a TPU VM")
    add("--coordinator", metavar="HOST:PORT", default=os.environ.get("JAX_COORDINATOR_ADDRESS"), help="process 0's")
    add("--processes", type=int, metavar="N", default=os.environ.get("JAX_NUM_PROCESSES"))
    add("--process", type=int, metavar="I", default=os.environ.get("JAX_PROCESS_ID"), help="this one, from 0")


def as_options(overrides: Mapping[str, str]) -> list[str]:
    return [f"{_PREFIX}{key}={value}" for key, value in overrides.items()]


def parse(
    parser: argparse.ArgumentParser, argv: Sequence[str] | None, trains: bool = False
) -> tuple[argparse.Namespace, dict[str, str]]:
    """The parser's own options, and the config's overrides. It then sets the process up, and runs the plug-ins."""
    parser.add_argument(
        "--plugin",
        type=existing,
        action="append",
        default=[],
        metavar="FILE",
        help="a Python file that registers plug-ins",
    )
    others, overrides = [], {}
    words = iter(sys.argv[1:] if argv is None else argv)
    for word in words:
        if word.startswith(_PREFIX):
            key, joined, value = word.removeprefix(_PREFIX).partition("=")
            if not joined and (value := next(words, "--")).startswith("--"):
                parser.error(f"{word} needs a value, as in {word}=VALUE")
            overrides[key] = value
        else:
            others.append(word)
    options = parser.parse_args(others)
    if getattr(options, "directory", None):
        options.plugin = [file.resolve() for file in options.plugin]
        os.chdir(options.directory)
    if "config" in options:
        options.workdir = options.workdir or Path("runs") / Path(options.config).stem
        overrides |= {"train.init": options.init} if options.init else {}
    set_up_process(trains)
    for file in options.plugin:
        from gadjax.config.plugins import run_plugin_file

        run_plugin_file(file)
    return options, overrides
