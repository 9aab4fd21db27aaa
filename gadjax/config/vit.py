"""The sizes of the vision transformers, and the settings that change them."""

import dataclasses
from dataclasses import dataclass

from data_pipelines.errors import InputError
from gadjax.config.fields import setting
from gadjax.config.settings import BackboneModelSettings


@dataclass(frozen=True)
class VitSizes:
    width: int
    layers: int
    heads: int
    grid: int
    """Its learnt positions are a square of this many patches a side."""


VITS = {"dinov2_small": VitSizes(384, 12, 6, 37), "dinov2_base": VitSizes(768, 12, 12, 37)}


@dataclass(frozen=True)
class VitModelSettings(BackboneModelSettings):
    """Those of a model that can shrink a vision transformer, or train prompts for it."""

    backbone_width: int | None = setting(None, above=0)
    """This and the next three replace a vision transformer's own sizes."""
    backbone_layers: int | None = setting(None, above=0)
    backbone_heads: int | None = setting(None, above=0)
    backbone_grid: int | None = setting(None, above=0)
    prompts: int = setting(0, least=0)
    """Each layer of a vision transformer gets this many learnt tokens. The rest of it is then frozen."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.backbone not in VITS:
            if given := [f"backbone_{name}" for name in self._changed_sizes()] + ["prompts"] * bool(self.prompts):
                raise InputError(f"model.{given[0]} is for the backbones {' and '.join(VITS)}, not {self.backbone}.")
        elif (sizes := self.vit_sizes).width % sizes.heads:
            raise InputError(
                f"model.backbone_width ({sizes.width}) must be a multiple of model.backbone_heads ({sizes.heads})."
            )

    @property
    def vit_sizes(self) -> VitSizes:
        return dataclasses.replace(VITS[self.backbone], **self._changed_sizes())

    def _changed_sizes(self) -> dict[str, int]:
        sizes = {field.name: getattr(self, f"backbone_{field.name}") for field in dataclasses.fields(VitSizes)}
        return {name: size for name, size in sizes.items() if size is not None}
