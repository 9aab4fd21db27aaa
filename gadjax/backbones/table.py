"""The backbone that a config names: one of the ResNets, or a plug-in's."""

from typing import cast

from flax import nnx
from jax.typing import DTypeLike

from data_pipelines.errors import InputError
from gadjax.backbones.base import Backbone, BackbonePlugin
from gadjax.backbones.imagenet import load_imagenet
from gadjax.backbones.resnet import ARCHITECTURES, IMAGENET_NORMALISATION, Normalisation, ResNet
from gadjax.config.plugins import plugin_named
from gadjax.config.settings import BackboneModelSettings, Settings
from gadjax.ops.precision import activation_type


def build_backbone(
    settings: Settings, dtype: DTypeLike, rngs: nnx.Rngs, normalisation: Normalisation = IMAGENET_NORMALISATION
) -> Backbone:
    """With random weights. A plug-in's backbone normalises the colours in its own way."""
    name = _chosen(settings).backbone
    if name in ARCHITECTURES:
        return ResNet(ARCHITECTURES[name], dtype, rngs, normalisation)
    plugin = plugin_named(BackbonePlugin, name)
    return plugin.build(plugin.own_settings(settings), activation_type(dtype), rngs)


def load_first_weights(backbone: Backbone, settings: Settings) -> None:
    """Fill it with those that `model.weights` names."""
    name, weights = _chosen(settings).backbone, _chosen(settings).weights
    if weights == "random":
        return
    if name in ARCHITECTURES:
        load_imagenet(cast(ResNet, backbone), name, weights)
    elif (load_weights := plugin_named(BackbonePlugin, name).load_weights) is not None:
        load_weights(backbone, weights)
    else:
        raise InputError(f"The {name} backbone has no weights to load. Pass --config.model.weights=random.")


def _chosen(settings: Settings) -> BackboneModelSettings:
    assert isinstance(settings.model, BackboneModelSettings)
    return settings.model
