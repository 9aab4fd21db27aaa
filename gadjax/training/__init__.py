"""One trainer for every model."""

import os

# XLA's default CPU schedule allocates every loop's result at the start of the step, which takes half as much memory
# again and is no faster. pmap has no compiler options, so this must be set before JAX starts. The user's flags win.
os.environ["XLA_FLAGS"] = "--xla_cpu_enable_concurrency_optimized_scheduler=false " + os.environ.get("XLA_FLAGS", "")
