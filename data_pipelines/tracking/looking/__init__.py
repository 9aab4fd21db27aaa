"""Asking the detector: in which frames, at what size, how far to believe it, and what it has answered before."""
