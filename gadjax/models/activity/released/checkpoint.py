"""What the two programs' checkpoints share: the names of the tokens and the heads, and how settings are found."""

import abc
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
from flax import nnx

from data_pipelines.datasets import cafe
from data_pipelines.errors import InputError
from data_pipelines.terminal import console
from gadjax.config.activity import ActivityModelSettings, ActivitySettings
from gadjax.config.files import shipped_config
from gadjax.config.parsing import changed, settings_of
from gadjax.models.activity.methods.base import SomeMethod
from gadjax.models.activity.methods.table import build_method
from gadjax.models.activity.model import ActivityModel
from gadjax.storage.torch_layout import LEAF_NAMES, VariablePath

TOKENS = "module.group_query_emb.weight"
_SHARED_NAMES = {
    "transformer": "group_transformer.decoder",
    "grouping_attention": "multihead_attn1",
    "memory_attention": "multihead_attn2",
    "output": "out_proj",
    "action_head": "class_emb",
    "activity_head": "group_emb",
    "actor_projection": "actor_match_emb",
    "group_projection": "group_match_emb",
}


def key_after_backbone(path: VariablePath, own_names: Mapping[str, str]) -> str:
    """`own_names` are the program's names for the modules that only its model has."""
    if path[0] == "tokens":
        return TOKENS
    (*modules, leaf), names = map(str, path), {**_SHARED_NAMES, **own_names}
    prefix = "in_proj_" if modules[-1].endswith("_attention") else ""
    return ".".join(["module", *(names.get(name, name) for name in modules), prefix + LEAF_NAMES[leaf]])


@dataclass(frozen=True)
class ReleasedCheckpoint(abc.ABC):
    """The file holds tensors and none of the program's flags, so some of those are read off their shapes."""

    path: Path
    tensors: Mapping[str, np.ndarray]

    @property
    @abc.abstractmethod
    def published_config(self) -> str:
        """This is the name of the shipped config that the authors' run had."""

    @property
    @abc.abstractmethod
    def likely_tokens(self) -> Collection[int]:
        """A frame is taken to have one of these numbers of tokens, unless the user says otherwise."""

    @property
    def activities(self) -> tuple[str, ...]:
        return cafe.ACTIVITIES

    @abc.abstractmethod
    def shown(self) -> dict[str, object]:
        """These settings are read off the file. Where a tensor is missing its setting stays, and `fill` names it."""

    @abc.abstractmethod
    def assumed(self, settings: ActivitySettings, stated: Collection[str]) -> dict[str, object]:
        """These settings change the results, and the file doesn't show them."""

    @abc.abstractmethod
    def fill(self, network: SomeMethod) -> None:
        """It sets every weight, or names the tensors that don't fit."""

    def settings(self, overrides: Mapping[str, object]) -> ActivitySettings:
        """Those of the published run, but for what the file shows and what the user states."""
        published = settings_of(shipped_config(self.published_config))
        split = {"data.split": self._split_in_name()} if published.data.format == "cafe" else {}
        settings = cast(ActivitySettings, changed(published, {**split, **self.shown(), **overrides}))
        return cast(ActivitySettings, changed(settings, self._frames_and_tokens(settings.model, overrides)))

    def model(self, overrides: Mapping[str, object]) -> ActivityModel:
        settings = self.settings(overrides)
        self.fill(network := nnx.eval_shape(lambda: build_method(settings, self.activities, 0)))
        assumed = self.assumed(settings, overrides)
        if listed := [f"{key}={value}" for key, value in assumed.items() if key not in overrides]:
            console.print(
                f"{self.path.name} doesn't show these, so the published run's are assumed: {', '.join(listed)}. "
                "Change any with --config.KEY=VALUE, or with overrides in Python."
            )
        return ActivityModel(settings, network, self.activities)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {key: tensor.shape for key, tensor in self.tensors.items()}

    def _split_in_name(self) -> str:
        """Each of Café's splits tests on the other's training videos, so none is assumed."""
        named = [split for split in ("view", "place") if split in re.findall("[a-z]+", self.path.stem.lower())]
        return named[0] if len(named) == 1 else ""

    def _frames_and_tokens(self, model: ActivityModelSettings, overrides: Collection[str]) -> dict[str, int]:
        """Each frame has tokens of its own, so their tensor shows only the product of the two."""
        if not self.shapes.get(TOKENS):
            return {}
        rows, frames, tokens = len(self.tensors[TOKENS]), model.frames, model.tokens
        if "model.tokens" not in overrides:
            tokens = rows // frames
        elif "model.frames" not in overrides:
            frames = rows // tokens
        is_stated = "model.frames" in overrides or "model.tokens" in overrides
        if frames * tokens != rows or not (is_stated or tokens in self.likely_tokens):
            raise InputError(
                f"{self.path} has {rows} group tokens over all its frames, and doesn't show how many frames those are. "
                "Give the run's --num_frame as --config.model.frames=N, or in Python overrides={'model.frames': N}."
            )
        return {"model.frames": frames, "model.tokens": tokens}
