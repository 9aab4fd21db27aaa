"""Checkpoints that ProGraD's released program saves, for Café or for Social-CAD."""

import contextlib
import dataclasses
import math
from collections.abc import Collection

import numpy as np

from data_pipelines.datasets import social_cad
from data_pipelines.terminal import console
from gadjax.backbones.dinov2 import hub_key
from gadjax.config.activity import ActivitySettings
from gadjax.config.vit import VITS, VitSizes
from gadjax.models.activity.methods.base import SomeMethod
from gadjax.models.activity.released.checkpoint import TOKENS, ReleasedCheckpoint, key_after_backbone
from gadjax.storage.torch_layout import VariablePath, fill_from_torch

_DINOV2, _PROMPTS = "module.backbone.0.model.", "module.backbone.0.group_prompts"
_ACTION_HEAD, _ACTIVITY_HEAD = "module.class_emb", "module.group_emb"
_DECODER_NAMES = {
    "actor_norm": "norm_attn1_actor",
    "token_norm": "norm_attn1_group",
    "query_norm": "norm_attn2_tgt",
    "memory_norm": "norm_attn2_src",
    "context_norm": "norm_attn2",
}
_FEED_FORWARD_NAMES = {
    "grouping_feed_forward": {"norm": "norm_ffn1", "expand": "linear3", "contract": "linear4"},
    "context_feed_forward": {"norm": "norm_ffn", "expand": "linear1", "contract": "linear2"},
}
_HEAD_WIDTH = 64  # in every published DINOv2
_NO_GROUP_HANDICAP = 12.0  # in logits: too little probability to show, and little for fine-tuning to make up


def is_prograd(keys: Collection[str]) -> bool:
    return any(key.startswith((_DINOV2, _PROMPTS)) for key in keys)


def prograd_key(path: VariablePath) -> str:
    if path[0] == "backbone":
        return _PROMPTS if path[1] == "prompts" else _DINOV2 + hub_key(path[1:])
    if len(path) > 1 and path[1] in _FEED_FORWARD_NAMES:
        decoder, block, *inside = path
        return key_after_backbone((decoder, *inside), _FEED_FORWARD_NAMES[str(block)])
    return key_after_backbone(path, _DECODER_NAMES)


class ProGraDCheckpoint(ReleasedCheckpoint):
    @property
    def is_for_social_cad(self) -> bool:
        """Those heads have no logit for "no group"."""
        return self.shapes.get(f"{_ACTIVITY_HEAD}.bias") == (len(social_cad.ACTIVITIES),)

    @property
    def published_config(self) -> str:
        return "prograd_social_cad" if self.is_for_social_cad else "prograd"

    @property
    def activities(self) -> tuple[str, ...]:
        return social_cad.ACTIVITIES if self.is_for_social_cad else super().activities

    @property
    def likely_tokens(self) -> Collection[int]:
        """The program gives each layer as many prompts as a frame has tokens."""
        return self.shapes.get(_PROMPTS, ())[1:2] or (7, 8)

    def shown(self) -> dict[str, object]:
        shapes = self.shapes
        shown: dict[str, object] = {}
        with contextlib.suppress(KeyError, ValueError, ZeroDivisionError):
            (layers, prompts, width), (rows, _) = shapes[_PROMPTS], shapes[TOKENS]
            shown["model.prompts"], shown["model.frames"] = prompts, max(rows // prompts, 1)
            shown["model.feed_forward"], _ = shapes["module.group_transformer.decoder.linear1.weight"]
            _, positions, _ = shapes[f"{_DINOV2}embeddings.position_embeddings"]
            shown |= _backbone_settings(width, layers, grid=math.isqrt(positions - 1))
        return shown

    def assumed(self, settings: ActivitySettings, stated: Collection[str]) -> dict[str, object]:
        return {
            "model.heads": settings.model.heads,
            "model.backbone_heads": settings.model.vit_sizes.heads,
            "data.image_size": settings.data.image_size,
        }

    def fill(self, network: SomeMethod) -> None:
        if not self.is_for_social_cad:
            fill_from_torch(network, self.tensors, prograd_key, self.path)
            return
        fill_from_torch(network, {**self.tensors, **self._heads_with_no_group()}, prograd_key, self.path)
        console.print(
            f"{self.path.name} is for Social-CAD. The released program trains those on misplaced boxes, and gadjax "
            "gives it the right ones, so its scores will differ."
        )

    def _heads_with_no_group(self) -> dict[str, np.ndarray]:
        """Talking doubled as "no group". That class becomes a copy of Talking's that always loses to it."""
        heads = {}
        for key, tensor in self.tensors.items():
            if key.startswith((_ACTION_HEAD, _ACTIVITY_HEAD)) and tensor.ndim and tensor.dtype.kind == "f":
                handicap = _NO_GROUP_HANDICAP if key.endswith("bias") else 0
                heads[key] = np.concatenate([tensor, tensor[-1:] - handicap])
        return heads


def _backbone_settings(width: int, layers: int, grid: int) -> dict[str, object]:
    """They name the published DINOv2 that is nearest in width, and the sizes that differ from its own."""
    name = min(VITS, key=lambda name: abs(VITS[name].width - width))
    heads = VITS[name].heads if width % _HEAD_WIDTH else width // _HEAD_WIDTH
    ours, published = dataclasses.asdict(VitSizes(width, layers, heads, grid)), dataclasses.asdict(VITS[name])
    changes = {f"model.backbone_{size}": value for size, value in ours.items() if value != published[size]}
    return {"model.backbone": name, **changes}
