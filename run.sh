#!/usr/bin/env bash
# ./run.sh [train options]        trains the demo on 2 CPU devices, and writes runs/demo/report
# ./run.sh test [pytest options]  runs the tests
# ./run.sh install                only sets up .venv, as the others do first
set -euo pipefail
cd "$(dirname "$0")"

if ! cmp -s pyproject.toml .venv/installed.toml; then
    echo "Installing gadjax into .venv"
    "${PYTHON:-python$(cat .python-version)}" -m venv .venv
    .venv/bin/python -m pip install --quiet --editable ".[dev]"
    cp pyproject.toml .venv/installed.toml
fi

case "${1:-}" in
    install) ;;
    test) exec .venv/bin/python -m pytest -n 3 --dist loadfile --no-loadscope-reorder "${@:2}" ;;
    "" | -*) JAX_PLATFORMS=cpu JAX_NUM_CPU_DEVICES=2 exec .venv/bin/python -m gadjax.train --config configs/demo.py "$@" ;;
    *) echo "usage: ./run.sh [train options] | test [pytest options] | install" >&2; exit 2 ;;
esac
