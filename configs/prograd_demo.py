"""ProGraD at a small size, on a synthetic café that it generates. It downloads DINOv2-small, and keeps one layer.

    python -m gadjax.train --config configs/prograd_demo.py

It is tested on a place that it didn't train on. docs/prograd.md has its scores.
"""

from ml_collections import ConfigDict

from gadjax.config import shipped_config


def get_config() -> ConfigDict:
    config = shipped_config("prograd")
    config.data.update(root="data/synthetic_cafe", generate=True, split="place", train_on_validation=False)
    config.data.image_size = (336, 196)
    config.model.update(backbone="dinov2_small", backbone_layers=1, frames=1, feed_forward=256, dropout=0.0)
    config.loss.update(consistency=2.0, matcher="device")
    config.train.update(batch_size=4, micro_batch_size=4, epochs=3, learning_rate=1e-3, lowest_rate_share=0.1)
    config.train.update(log_every=20, validate_every_epochs=3)
    return config
