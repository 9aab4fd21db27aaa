"""The network that a config names: a backbone, with one of gadjax's methods or a plug-in's on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from flax import nnx

from gadjax.backbones.table import build_backbone
from gadjax.config.activity import METHODS, ActivitySettings
from gadjax.config.fields import Section
from gadjax.config.plugins import Plugin, plugin_named
from gadjax.config.settings import FLOAT32_ON_CPU
from gadjax.models.activity.methods.arg import ActorRelationGraphs
from gadjax.models.activity.methods.base import Blueprint, SomeMethod
from gadjax.models.activity.methods.grouping_transformer import ActivityNetwork
from gadjax.models.activity.methods.hgc import GroupClues
from gadjax.models.activity.methods.joint import Joint, JrdbBase
from gadjax.models.activity.methods.par import PanoramicActivity
from gadjax.models.activity.methods.prograd import ProGraD
from gadjax.ops.frozen import freeze
from gadjax.ops.precision import activation_type, automatic_precision, target_platform

_BUILT_IN: dict[str, Callable[[Blueprint, nnx.Rngs], SomeMethod]] = {
    "grouping_transformer": ActivityNetwork,
    "arg": ActorRelationGraphs,
    "joint": Joint,
    "jrdb_base": JrdbBase,
    "hgc": GroupClues,
    "par": PanoramicActivity,
    "prograd": ProGraD,
}


@dataclass(frozen=True)
class MethodPlugin[Own: Section](Plugin[Own]):
    section = "method"
    built_in = METHODS

    build: Callable[[Blueprint, nnx.Rngs, Own], SomeMethod]
    """Usually a subclass of `Method`, whose constructor also takes the plug-in's settings."""


def precision_on(platform: str, config: ActivitySettings) -> str:
    if config.model.precision == FLOAT32_ON_CPU:
        return "float32" if platform == "cpu" else "bfloat16"
    return automatic_precision(platform) if config.model.precision == "auto" else config.model.precision


def build_method(config: ActivitySettings, activities: tuple[str, ...], seed: int) -> SomeMethod:
    """With random weights."""
    model, rngs, backbone = config.model, nnx.Rngs(seed), None
    precision = precision_on(target_platform(), config)
    if config.needs_pixels:
        backbone = build_backbone(config, precision, rngs)
        if model.stores_maps:
            freeze(cast(nnx.Module, backbone))
    blueprint = Blueprint(model, len(activities), backbone, activation_type(precision))
    if model.method in _BUILT_IN:
        return _BUILT_IN[model.method](blueprint, rngs)
    plugin = plugin_named(MethodPlugin, model.method)
    return plugin.build(blueprint, rngs, plugin.own_settings(config))
