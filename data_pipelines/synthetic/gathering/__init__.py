"""A synthetic gathering has ground positions, facing, and groups that change over time.

Lengths are in metres, times in seconds and angles in radians. A place on the ground is a complex number. A constant
that is a pair is the range of a random draw.
"""

from data_pipelines.synthetic.gathering.generate import generate_gathering

__all__ = ["generate_gathering"]
