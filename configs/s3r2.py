"""S3R2, also called SHGD, on PANDA, from positions alone. One command runs both stages, and resumes in either.

    python -m gadjax.train --config configs/s3r2.py --config.data.root=DIR

With joints in the tracks, --config.model.skeletons=true is the published model. docs/crowd_baselines.md describes it.
Its accuracy on PANDA has not been measured.
"""

from ml_collections import ConfigDict

from gadjax.config import default_config, shipped_config


def get_config() -> ConfigDict:
    config = default_config("s3r2")
    config.data = shipped_config("panda").data
    # An example is a window of 8 frames, with everyone in it.
    config.train.update(batch_size=1, micro_batch_size=1, optimiser="adam", learning_rate=7e-3, weight_decay=0.0)
    config.train.update(epochs=100, warmup_epochs=0, lowest_rate_share=1.0)
    config.train.update(log_every=100, checkpoint_every=1000, validate_every_epochs=10, select_by="f1")
    config.clustering.update(threshold=0.0, max_size=5, step=0.1)
    return config
