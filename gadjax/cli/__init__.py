"""What the commands share.

This is the only package that touches XLA's flags, caches, loggers and signals. The Python API leaves them alone.
"""

from gadjax.cli.process import set_up_process

__all__ = ["set_up_process"]
