"""The checkpoints that the Café paper's authors released."""

import contextlib
import math
from collections.abc import Collection

from gadjax.backbones.imagenet import torchvision_key
from gadjax.config.activity import ActivitySettings
from gadjax.models.activity.methods.base import SomeMethod
from gadjax.models.activity.released.checkpoint import ReleasedCheckpoint, key_after_backbone
from gadjax.storage.torch_layout import VariablePath, fill_from_torch

_MODULE_NAMES = {
    "crop_embedding": "fc_emb",
    "memory_projection": "input_proj",
    "box_embedding": "box_pos_emb.layers",
    "actor_attention": "self_attn1",
    "group_attention": "self_attn2",
}
_UNUSED = "module.bbox_emb."
"""A head that cafe_place.pth holds, and that the released program never builds."""


def released_key(path: VariablePath) -> str:
    if path[0] == "backbone":
        return f"module.backbone.0.body.{torchvision_key(path[1:])}"
    return key_after_backbone(path, _MODULE_NAMES)


class CafeCheckpoint(ReleasedCheckpoint):
    published_config = "cafe_released"
    likely_tokens = (4, 8, 12, 16)

    def shown(self) -> dict[str, object]:
        shapes = {key.removeprefix("module."): shape for key, shape in self.shapes.items()}
        shown: dict[str, object] = {}
        with contextlib.suppress(KeyError, ValueError, ZeroDivisionError):
            shown["model.feed_forward"], shown["model.width"] = shapes[
                "group_transformer.decoder.layers.0.linear1.weight"
            ]
            shown["model.layers"] = sum(key.endswith(".linear1.weight") for key in shapes)
            (_, crop_values), (_, channels, *_) = shapes["fc_emb.weight"], shapes["input_proj.weight"]
            shown["model.crop_size"] = math.isqrt(crop_values // channels)
        if "backbone.0.body.layer1.0.conv3.weight" in shapes:
            shown["model.backbone"] = "resnet50"
        elif "backbone.0.body.layer1.2.conv1.weight" in shapes:
            shown["model.backbone"] = "resnet34"
        return shown

    def assumed(self, settings: ActivitySettings, stated: Collection[str]) -> dict[str, object]:
        keys = ["model.heads", "model.distance_limit", "data.image_size"]
        if "model.frames" not in stated and "model.tokens" not in stated:
            keys += ["model.frames", "model.tokens"]
        return {key: settings.by_key()[key] for key in keys}

    def fill(self, network: SomeMethod) -> None:
        used = {key: tensor for key, tensor in self.tensors.items() if not key.startswith(_UNUSED)}
        fill_from_torch(network, used, released_key, self.path)
