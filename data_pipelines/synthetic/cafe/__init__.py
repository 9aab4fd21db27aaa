"""A generated café in the real one's folder layout.

Six places are each filmed from four sides. An activity shows in what its members hold, their pose, their formation
and their motion. Outliers take places in those same formations, so distance can't tell them from members.
In the hard café, one person's looks no longer tell their group: see `staging.hard_clip`.
"""

from data_pipelines.synthetic.cafe.generate import generate_cafe

__all__ = ["generate_cafe"]
