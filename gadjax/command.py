"""What the commands share: `--config.KEY=VALUE` options, and mistakes reported as one message."""

import argparse
import contextlib
import io
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from data_pipelines.errors import InputError, path_suggestion
from gadjax.errors import DivergedError, Terminated

_PREFIX = "--config."


def path(text: str) -> Path:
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


def parse(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> tuple[argparse.Namespace, dict[str, str]]:
    """The parser's own options, and the config's overrides."""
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
    if "config" in options:
        options.workdir = options.workdir or Path("runs") / Path(options.config).stem
        overrides |= {"train.init": options.init} if options.init else {}
    return options, overrides


def _cache_compiled_programs() -> None:
    """JAX reads these when it is imported. An empty JAX_COMPILATION_CACHE_DIR turns the cache off."""
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    folder = path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "gadjax" / "compiled"
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(2**30))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    _cache_compiled_programs()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal that lacks "é" must not end a run
    try:
        yield
    except (InputError, OSError, DivergedError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, DivergedError) else 2)
    except Terminated as stop:
        print(stop, file=sys.stderr)
        sys.exit(143)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
