"""A detector's files, in a folder or on huggingface.co, and what its config.json says."""

import json
import math
from dataclasses import dataclass, fields
from pathlib import Path

from data_pipelines.errors import InputError, path_suggestion

CONFIG, PREPROCESSING, WEIGHTS = "config.json", "preprocessor_config.json", "model.safetensors"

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


def file_of(source: str, name: str) -> Path:
    """`source` is a folder, or else a name on huggingface.co. A file that is here never waits for the network."""
    if (folder := Path(source).expanduser()).is_dir():
        if not (folder / name).is_file():
            raise InputError(f"Can't load the detector {source}: the folder has no {name}.")
        return folder / name

    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        cached = try_to_load_from_cache(source, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(source, name))
    except HFValidationError:
        raise InputError(
            f"Can't load the detector {source}: it is no folder, and no name on huggingface.co. "
            f"{path_suggestion(folder)}".strip()
        ) from None
    except Exception as error:  # the hub's errors and its HTTP client's have no common base
        raise InputError(
            f"Can't load the detector {source}: it is no folder, and its {name} didn't come from huggingface.co "
            f"({type(error).__name__}).\nWith no network, copy its {CONFIG}, {PREPROCESSING} and {WEIGHTS} into a "
            "folder, and pass --detector FOLDER."
        ) from None


def plain_detr(source: str) -> DetrConfig | None:
    """Any other model gives None, and so does a DETR with another backbone, dilation or colours of its own."""
    config = _read_object(file_of(source, CONFIG))
    backbone = config.get("backbone_config") or {"backbone": config.get("backbone") or "resnet50"}
    is_plain = (
        config.get("model_type") == "detr"
        and config.get("architectures") in (None, ["DetrForObjectDetection"])
        and config.get("use_timm_backbone") is not False
        and isinstance(backbone, dict)
        and str(backbone.get("backbone")) in RESNET_BLOCKS
        and _agrees(config, _PLAIN_MODEL)
        and _agrees(backbone, _PLAIN_BACKBONE)
        and _agrees(_read_object(file_of(source, PREPROCESSING)), _PLAIN_PREPROCESSING)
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


def _agrees(settings: dict, plain: dict) -> bool:
    """A setting that is left out has the plain value."""
    return all(settings.get(name) in (None, value) for name, value in plain.items())


def _read_object(file: Path) -> dict:
    try:
        settings = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not JSON: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{file} must hold a JSON object.")
    return settings
