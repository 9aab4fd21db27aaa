"""What a command sets before the libraries start: XLA's flags, the compilation cache, loggers and huge pages."""

import contextlib
import io
import os
import re
import sys
from pathlib import Path

# XLA's default CPU schedule allocates every loop's result at the start of the step, which takes half as much memory
# again and is no faster. pmap has no compiler options, so this must be set before JAX starts.
_FRUGAL_SCHEDULE = "--xla_cpu_scheduler_type=CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"
_QUIET_LIBRARIES = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
}
_RESTARTED = "GADJAX_RESTARTED"


def set_up_process(trains: bool = True) -> None:
    """JAX and the others read most of this when they are imported. What the user has set wins."""
    if _FRUGAL_SCHEDULE not in (flags := os.environ.get("XLA_FLAGS", "")):
        os.environ["XLA_FLAGS"] = f"{_FRUGAL_SCHEDULE} {flags}"
    if not trains:
        # JAX would take three quarters of a GPU at once, and leave too little for a detector.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if (platforms := os.environ.get("JAX_PLATFORMS")) and "cpu" not in platforms.split(","):
        os.environ["JAX_PLATFORMS"] = f"{platforms},cpu"  # the matcher's callback needs it, and the first stays first
    for name, value in _QUIET_LIBRARIES.items():
        os.environ.setdefault(name, value)
    # Orbax and TFDS warn about ordinary things, such as records that are not built yet. absl makes its own logger, so
    # asking for that before it is imported would give it one of the wrong class.
    import absl.logging

    absl.logging.get_absl_logger().setLevel("CRITICAL")
    _cache_compiled_programs()
    tolerate_the_terminal()


def tolerate_the_terminal() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal that lacks "é" must not end a run


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "gadjax" / "compiled"


def forgo_default_cache() -> None:
    """Only process 0 writes the cache, so hosts that don't share it would disagree about what they have to compile."""
    if os.environ.get("JAX_COMPILATION_CACHE_DIR") == str(_default_cache()):
        del os.environ["JAX_COMPILATION_CACHE_DIR"]


def _cache_compiled_programs() -> None:
    """An empty JAX_COMPILATION_CACHE_DIR turns the cache off."""
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    folder = _default_cache()
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(2**30))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")


def compile_apart() -> None:
    """By default the processes of a job tune a GPU program together, and would wait for one that compiles another."""
    os.environ["XLA_FLAGS"] = f"--xla_gpu_shard_autotuning=false {os.environ.get('XLA_FLAGS', '')}"


def compile_quickly() -> None:
    """A tiny model's few steps take less time than optimising them would. What the user has set wins."""
    os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")


def compile_without_gpu() -> None:
    """JAX's CUDA plug-in then loads without CUDA's libraries. No program for an absent card enters the cache."""
    os.environ.setdefault("JAX_SKIP_CUDA_CONSTRAINTS_CHECK", "1")
    os.environ.setdefault("JAX_ENABLE_COMPILATION_CACHE", "false")


def ask_for_huge_pages() -> None:
    """XLA maps its scratch memory anew for each call, and faulting that in by small pages takes a fifth of the time.

    glibc reads this as a process starts, so it reaches only those that start later.
    """
    if "glibc.malloc.hugetlb" not in (tunables := os.environ.get("GLIBC_TUNABLES", "")):
        os.environ["GLIBC_TUNABLES"] = f"glibc.malloc.hugetlb=1:{tunables}".rstrip(":")


def restart_with_huge_pages() -> None:
    """Another program that runs a command inside itself, such as a debugger or a notebook, is never restarted."""
    program = next((word for word in sys.orig_argv[1:] if not word.startswith("-")), "")
    is_gadjax = re.fullmatch(r"gadjax(\.(?!py$)\w+)?", Path(program).name)
    if os.environ.pop(_RESTARTED, None) is None and is_gadjax and sys.platform == "linux":
        ask_for_huge_pages()
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {_RESTARTED: "1"})
