"""The model that ships in the package: the relative model on five real data sets, and on generated scenes.

    python -m gadjax.train --config configs/bundled.py --config.data.root=DIR --export gadjax/bundled

DIR holds the folders jrdb, social_cad, eth_ucy, conversations and new_cad. It takes 3 minutes on one core, and
docs/results.md has its scores.
"""

from ml_collections import ConfigDict

from gadjax.config import shipped_config

_TERMS = (
    "For research use only: these weights were trained on JRDB, Social-CAD, ETH, UCY, SALSA (CC BY-NC-SA 3.0), "
    "Cocktail Party and the New Collective Activity data, and their makers' terms apply."
)


def get_config() -> ConfigDict:
    config = shipped_config("crowd")
    config.data.update(format="mixture", root="data", split="jrdb", generated_rooms=30, generated_gatherings=45)
    config.data.sets = ("jrdb", "social_cad", "eth_ucy", "conversations", "new_cad")
    config.data.people_on_the_ground = 30
    config.model.update(activities=True, terms=_TERMS)
    config.train.update(epochs=26, warmup_epochs=2, learning_rate=5e-3)
    # JRDB's validation split is the one that is reported, so it must not choose the checkpoint.
    config.train.select_by = "last"
    return config
