"""The network that a config names: a backbone, with one of gadjax's methods or a plug-in's on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import jax
from flax import nnx

from gadjax.backbones.table import build_backbone
from gadjax.config.activity import METHODS, ActivitySettings
from gadjax.config.plugins import Own, Plugin, plugin_named
from gadjax.models.activity.methods.arg import ActorRelationGraphs
from gadjax.models.activity.methods.base import Blueprint, SomeMethod
from gadjax.models.activity.methods.grouping_transformer import ActivityNetwork
from gadjax.models.activity.methods.hgc import GroupClues
from gadjax.models.activity.methods.joint import Joint, JrdbBase
from gadjax.ops.frozen import freeze
from gadjax.ops.precision import automatic_precision

_BUILT_IN: dict[str, Callable[[Blueprint, nnx.Rngs], SomeMethod]] = {
    "grouping_transformer": ActivityNetwork,
    "arg": ActorRelationGraphs,
    "joint": Joint,
    "jrdb_base": JrdbBase,
    "hgc": GroupClues,
}


@dataclass(frozen=True)
class MethodPlugin(Plugin[Own]):
    section = "method"
    built_in = METHODS

    build: Callable[[Blueprint, nnx.Rngs, Own], SomeMethod]
    """Usually a subclass of `Method`, whose constructor also takes the plug-in's settings."""


def precision_on(platform: str, config: ActivitySettings) -> str:
    if config.model.precision != "auto":
        return config.model.precision
    return automatic_precision(platform)


def build_method(config: ActivitySettings, activities: tuple[str, ...], seed: int) -> SomeMethod:
    """With random weights."""
    model, rngs, backbone = config.model, nnx.Rngs(seed), None
    dtype = precision_on(jax.default_backend(), config)
    if config.needs_pixels:
        backbone = build_backbone(config, dtype, rngs)
        if model.frozen_backbone:
            freeze(cast(nnx.Module, backbone))
    blueprint = Blueprint(model, len(activities), backbone, dtype)
    if model.method in _BUILT_IN:
        return _BUILT_IN[model.method](blueprint, rngs)
    plugin = plugin_named(MethodPlugin, model.method)
    return plugin.build(blueprint, rngs, plugin.own_settings(config))
