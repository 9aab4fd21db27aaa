"""The relative model on your own scene folders, of boxes or of ground positions.

    python -m gadjax.train --config configs/crowd.py --config.data.root=DIR --config.data.test=NAME,NAME

configs/cafe.py explains the settings under data and train.
"""

from ml_collections import ConfigDict

from gadjax.config import SHIPPED, load_config


def get_config() -> ConfigDict:
    config = load_config(SHIPPED / "panda.py").unlock()
    del config.model, config.edges, config.clustering
    config.data.update(format="scenes", root="data/scenes", test=())
    config.data.generated_rooms = 0  # new synthetic scenes of seated people, added to each epoch

    config.model = model = ConfigDict()
    model.kind = "relative"
    model.members = 4  # networks whose affinities are averaged
    model.width = 32
    model.rounds = 2  # how often each pair hears of the pairs around it
    model.dropout = 0.1

    config.clustering = ConfigDict({"threshold": 0.4})  # the lowest mean affinity at which two clusters merge

    # An example is 256 pairs of people.
    config.train.update(batch_size=2, micro_batch_size=2, optimiser="adamw", learning_rate=3e-3, weight_decay=0.3)
    config.train.update(epochs=130, warmup_epochs=4, lowest_rate_share=0.02, rate_drops=())
    config.train.update(log_every=100, checkpoint_every=1000)
    return config
