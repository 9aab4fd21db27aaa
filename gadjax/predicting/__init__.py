"""The jobs of `predict`: one recording, many videos, or a live one."""
