"""The GNN with a GRU on PANDA, after the paper: S3R2's second stage on a linear embedding of the positions.

    python -m gadjax.train --config configs/gnn_gru.py --config.data.root=DIR

docs/crowd_baselines.md describes it. Its accuracy on PANDA has not been measured.
"""

from ml_collections import ConfigDict

from gadjax.config import default_config, shipped_config


def get_config() -> ConfigDict:
    config, s3r2 = default_config("gnn_gru"), shipped_config("s3r2")
    config.update(data=s3r2.data, train=s3r2.train, clustering=s3r2.clustering)
    return config
