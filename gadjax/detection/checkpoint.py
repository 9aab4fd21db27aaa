"""A detector's files, in a folder or on huggingface.co, and what its config.json says."""

import math
from dataclasses import dataclass, fields

from data_pipelines.errors import InputError
from gadjax.storage.pretrained_files import CONFIG, PREPROCESSING, PretrainedFiles, agrees

RESNET_BLOCKS = {
    "resnet18": (2, 2, 2, 2),
    "resnet34": (3, 4, 6, 3),
    "resnet50": (3, 4, 6, 3),
    "resnet101": (3, 4, 23, 3),
}
_PLAIN_MODEL = {"activation_function": "relu", "position_embedding_type": "sine", "dilation": False, "num_channels": 3}
_PLAIN_BACKBONE = {"model_type": "timm_backbone", "output_stride": 32}
_PLAIN_PREPROCESSING = {
    "do_rescale": True,
    "rescale_factor": 1 / 255,
    "do_normalize": True,
    "image_mean": [0.485, 0.456, 0.406],
    "image_std": [0.229, 0.224, 0.225],
}


@dataclass(frozen=True)
class DetrConfig:
    """The sizes have the names and the defaults that config.json gives them."""

    backbone: str
    labels: tuple[str, ...]
    d_model: int = 256
    num_queries: int = 100
    encoder_layers: int = 6
    encoder_attention_heads: int = 8
    encoder_ffn_dim: int = 2048
    decoder_layers: int = 6
    decoder_attention_heads: int = 8
    decoder_ffn_dim: int = 2048


def detector_files(source: str) -> PretrainedFiles:
    return PretrainedFiles(source, "detector", "--detector FOLDER")


def plain_detr(source: str) -> DetrConfig | None:
    """Any other model gives None, and so does a DETR with another backbone, dilation or colours of its own."""
    config = detector_files(source).settings(CONFIG)
    backbone = config.get("backbone_config") or {"backbone": config.get("backbone") or "resnet50"}
    is_plain = (
        config.get("model_type") == "detr"
        and config.get("architectures") in (None, ["DetrForObjectDetection"])
        and config.get("use_timm_backbone") is not False
        and isinstance(backbone, dict)
        and str(backbone.get("backbone")) in RESNET_BLOCKS
        and agrees(config, _PLAIN_MODEL)
        and agrees(backbone, _PLAIN_BACKBONE)
        and agrees(detector_files(source).settings(PREPROCESSING), _PLAIN_PREPROCESSING)
    )
    if not is_plain:
        return None
    sizes = {field.name: config.get(field.name, field.default) for field in fields(DetrConfig) if field.type is int}
    for name, size in sizes.items():
        if type(size) is not int or size < 1:
            raise InputError(f"The detector {source} has {size!r} for {name} in its {CONFIG}, and needs a count.")
    # The waves that mark a cell's place come in fours.
    if sizes["d_model"] % math.lcm(4, sizes["encoder_attention_heads"], sizes["decoder_attention_heads"]):
        raise InputError(f"In the detector {source}, d_model must be a multiple of 4 and of each number of heads.")
    names = config.get("id2label")
    if not isinstance(names, dict) or set(names) != {str(number) for number in range(len(names))}:
        raise InputError(f"The detector {source} needs an id2label in its {CONFIG}, with classes numbered from 0.")
    return DetrConfig(backbone["backbone"], tuple(str(names[str(number)]) for number in range(len(names))), **sizes)
