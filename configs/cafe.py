"""The Café paper's model and training, split by view. The other configs start from this one.

    python -m gadjax.train --config configs/cafe.py --config.data.root=DIR

Its accuracy on Café has not been measured.
"""

from ml_collections import ConfigDict, config_dict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.seed = 0

    config.data = data = ConfigDict()
    data.format = "cafe"  # cafe, social_cad, scenes, panda, jrdb, jrdb_act, eth_ucy or mixture
    data.root = "data/cafe"
    data.split = "view"  # cafe: view or place. social_cad: all or paper. mixture: the data set to score
    data.truth_file = ""  # cafe: a gt_tracks.txt to check the labels against
    data.generate = False  # cafe: write a synthetic one if the root is missing or empty
    data.validation = ()  # scenes, panda, eth_ucy: the names of the held-out scenes
    data.test = ()
    data.clip_seconds = 6.0  # the window that longer scenes are cut into
    data.train_on_validation = False
    data.fold = config_dict.placeholder(int)  # validate on this part of the training split, counted from 0
    data.folds = 4
    data.box_noise = 0.0  # noise on the scored boxes, as a share of their size
    data.dropped_share = 0.0  # the share of the scored boxes that is dropped
    data.detections = ""  # a folder of a tracker's files, to use in place of the true tracklets
    data.flip = False  # mirror half of the training clips
    data.records = "data/records"  # where resized frames and crop features are stored
    data.image_size = (1280, 720)
    data.jpeg_quality = 92

    config.model = model = ConfigDict()
    model.kind = "activity"
    model.method = "grouping_transformer"  # or a baseline: arg, joint, jrdb_base or hgc
    model.backbone = "resnet18"  # resnet18, resnet34, resnet50, tiny, or none for positions alone
    model.weights = "imagenet"  # the backbone's start: imagenet, random, or a file
    model.frozen_backbone = False  # its maps are then computed once, and stored
    model.frames = 5
    model.tokens = 12
    model.layers = 6
    model.heads = 4
    model.width = 256
    model.feed_forward = 512
    model.dropout = 0.1
    model.distance_limit = 0.2  # actors whose normalised centres are further apart don't attend to each other
    model.self_attention = True  # these three are the paper's ablations
    model.grouping_attention = True
    model.cross_attention = True
    model.proposals = ""  # bundled, or another relative crowd model, whose groups the tokens start from
    model.min_group_size = 2
    model.precision = "auto"  # float32, bfloat16, or auto for bfloat16 on accelerators

    config.loss = ConfigDict({"action": 1.0, "activity": 1.0, "membership": 5.0, "consistency": 2.0})
    config.loss.rarity_power = 0.0  # an activity weighs its number of groups to the minus this
    config.loss.focal_gamma = 0.0
    config.loss.matcher = "scipy"  # or device, for TPUs and so that the compiled step is cached

    # For arg, joint and jrdb_base: a number, true for the true one, or auto.
    config.clustering = ConfigDict({"clusters": "4"})

    config.train = train = ConfigDict()
    train.init = ""  # a model to start from, as --init names it
    train.batch_size = 16
    train.micro_batch_size = 4  # clips in memory at once, over all devices: also what BatchNorm sees
    train.optimiser = "adam"  # adam, adamw or sgd
    train.epochs = 30
    train.warmup_epochs = 5
    train.learning_rate = 1e-4
    train.lowest_rate_share = 0.1  # the first and the last epoch's rate, as a share of the peak
    train.rate_drops = ()  # the epochs at which the rate is divided by 5
    train.weight_decay = 1e-4
    train.steps = config_dict.placeholder(int)  # stop here, without changing the schedule
    train.log_every = 10
    train.checkpoint_every = 200
    train.validate_every_epochs = 1
    train.select_by = "group_map_1.0"  # the validation score that picks the checkpoint, or last for no validation
    return config
