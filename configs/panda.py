"""GroupTransformer as published for large scenes, on PANDA. The other crowd configs start from this one.

    python -m gadjax.train --config configs/panda.py --config.data.root=DIR

Its accuracy on PANDA has not been measured. configs/cafe.py explains the settings under data and train.
"""

from ml_collections import ConfigDict

from gadjax.config import SHIPPED, load_config


def get_config() -> ConfigDict:
    config = load_config(SHIPPED / "cafe.py").unlock()
    del (
        config.model,
        config.loss,
        config.clustering,
        config.data.flip,
        config.data.clip_seconds,
        config.data.image_size,
        config.data.jpeg_quality,
    )
    config.data.update(format="panda", root="data/panda", split="all", test=("01_University_Canteen",))

    config.model = model = ConfigDict()
    model.kind = "crowd"
    model.backbone = "resnet50"  # frozen. none is the ablation without appearance
    model.weights = "imagenet"  # imagenet, random, or a file
    model.occlusion_encoder = True  # false gives every crop the weight 1
    model.spatial_transformer = True  # false leaves only the spatial branches' linear layers
    model.dropout = 0.1
    model.x_scale = 1.0  # multiplies the normalised x
    model.groups_in_sample = 8

    config.edges = edges = ConfigDict()
    edges.training_distance = 0.1  # δ in training: the root mean square of the normalised corners' differences
    edges.distance = 0.2  # δ in testing
    edges.overlap = 0.3  # γ: shared frames, over frames with either person

    config.clustering = clustering = ConfigDict()
    clustering.method = "label_propagation"  # or spectral
    clustering.threshold = 0.6  # τ: weaker edges are dropped first
    clustering.max_size = 6  # label propagation only
    clustering.step = 1e-4

    # A sample is 8 groups of one scene. BatchNorm sees one sample at a time, as in the released program.
    config.train.update(batch_size=10, micro_batch_size=1, optimiser="sgd", learning_rate=0.1, weight_decay=0.0)
    config.train.update(epochs=200, warmup_epochs=0, lowest_rate_share=1.0, rate_drops=(50, 100, 150))
    config.train.update(validate_every_epochs=10, select_by="f1")
    return config
