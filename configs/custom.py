"""The Café paper's model on your own scene folders, with your own activity names.

    python -m gadjax.train --config configs/custom.py --config.data.root=DIR \\
        --config.data.validation=NAME,NAME --config.data.test=NAME,NAME
"""

from ml_collections import ConfigDict

from gadjax.config import SHIPPED, load_config


def get_config() -> ConfigDict:
    config = load_config(SHIPPED / "cafe.py")
    config.data.update(format="scenes", root="data/scenes")
    config.train.select_by = "f1"
    return config
