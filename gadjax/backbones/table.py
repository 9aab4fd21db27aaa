"""The backbone that a config names: a ResNet, a DINOv2, or a plug-in's."""

import dataclasses
from typing import cast

from flax import nnx
from jax.typing import DTypeLike

from data_pipelines.errors import InputError
from gadjax.backbones.base import Backbone, BackbonePlugin
from gadjax.backbones.dinov2 import Dinov2, load_dinov2
from gadjax.backbones.imagenet import load_imagenet
from gadjax.backbones.pretrained import PRETRAINED, weights_file
from gadjax.backbones.resnet import ARCHITECTURES, IMAGENET_NORMALISATION, Normalisation, ResNet
from gadjax.config.plugins import plugin_named
from gadjax.config.settings import BackboneModelSettings, Settings
from gadjax.config.vit import VITS, VitModelSettings
from gadjax.ops.precision import activation_type


def build_backbone(
    settings: Settings, dtype: DTypeLike, rngs: nnx.Rngs, normalisation: Normalisation = IMAGENET_NORMALISATION
) -> Backbone:
    """With random weights. Only a ResNet takes the `normalisation`: the others have their own."""
    name = _chosen(settings).backbone
    if name in ARCHITECTURES:
        return ResNet(ARCHITECTURES[name], dtype, rngs, normalisation)
    if name in VITS:
        vit = _vit_settings(settings)
        return Dinov2(vit.vit_sizes, dtype, rngs, vit.prompts)
    plugin = plugin_named(BackbonePlugin, name)
    return plugin.build(plugin.own_settings(settings), activation_type(dtype), rngs)


def load_first_weights(backbone: Backbone, settings: Settings) -> None:
    """Fill it with those that `model.weights` names."""
    name, weights = _chosen(settings).backbone, _chosen(settings).weights
    if weights == "random":
        return
    if name in ARCHITECTURES:
        load_imagenet(cast(ResNet, backbone), name, weights)
    elif name in VITS:
        _load_vit(cast(Dinov2, backbone), _vit_settings(settings))
    elif (load_weights := plugin_named(BackbonePlugin, name).load_weights) is not None:
        load_weights(backbone, weights)
    else:
        raise InputError(f"The {name} backbone has no weights to load. Pass --config.model.weights=random.")


def _load_vit(backbone: Dinov2, settings: VitModelSettings) -> None:
    name, sizes = settings.backbone, settings.vit_sizes
    own_first_layers = dataclasses.replace(VITS[name], layers=min(sizes.layers, VITS[name].layers))
    if settings.weights == PRETRAINED and sizes != own_first_layers:
        raise InputError(
            f"The pretrained {name} can have fewer layers, but no other sizes. Pass --config.model.weights=random."
        )
    load_dinov2(backbone, weights_file(settings.weights, f"facebook/{name.replace('_', '-')}"))


def _vit_settings(settings: Settings) -> VitModelSettings:
    """A model that has no settings for a vision transformer gets it as it was published."""
    chosen = _chosen(settings)
    if isinstance(chosen, VitModelSettings):
        return chosen
    return VitModelSettings(backbone=chosen.backbone, weights=chosen.weights)


def _chosen(settings: Settings) -> BackboneModelSettings:
    assert isinstance(settings.model, BackboneModelSettings)
    return settings.model
