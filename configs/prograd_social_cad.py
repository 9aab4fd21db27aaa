"""ProGraD on Social-CAD, with the released program's settings and none of its bugs. It needs the frames.

    python -m gadjax.train --config configs/prograd_social_cad.py --config.data.root=DIR

Its accuracy has not been measured. docs/prograd.md lists the differences.
"""

from ml_collections import ConfigDict

from gadjax.config import shipped_config

_TRAINING_FRAMES, _EPOCHS = 2547, 30


def get_config() -> ConfigDict:
    config = shipped_config("prograd")
    config.data.update(format="social_cad", root="data/social_cad", split="all")
    config.model.update(frames=1, prompts=8, min_group_size=1)
    config.model.tokens = 11  # a frame has up to 11 groups, and the released program's 8 tokens leave some unmatched
    config.loss.consistency = 2.0
    config.train.update(micro_batch_size=16, learning_rate=8e-5, warmup_epochs=9, lowest_rate_share=0.1)
    # The rate would be back at its lowest in epoch 34, and the run ends before that.
    config.train.update(epochs=34, steps=_EPOCHS * _TRAINING_FRAMES // config.train.batch_size, select_by="f1")
    return config
