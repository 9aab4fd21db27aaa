"""ProGraD on Café, as its released program trains it: a frozen DINOv2 with prompts, and a light decoder.

    python -m gadjax.train --config configs/prograd.py --config.data.root=DIR

Its accuracy on Café has not been measured. docs/prograd.md has the model, and the memory that it needs.
"""

from ml_collections import ConfigDict

from gadjax.config import shipped_config


def get_config() -> ConfigDict:
    config = shipped_config("cafe")
    config.data.train_on_validation = True
    config.model.update(method="prograd", backbone="dinov2_base", prompts=7, tokens=7, feed_forward=1536)
    # The released consistency loss, weighted 2, shrinks with the batch: this is half of cafe_released.py's weight.
    config.loss.consistency = 0.075
    config.train.update(batch_size=32, micro_batch_size=4, optimiser="adamw", clip_norm=0.0)
    config.train.update(warmup_epochs=0, lowest_rate_share=1.0)
    return config
