"""The table of the kinds of model. Each is imported only when it is used."""

from typing import TYPE_CHECKING, cast

from gadjax.config.activity import ActivitySettings
from gadjax.config.crowd_baselines import G2LSettings, WindowSettings
from gadjax.config.group_transformer import GroupTransformerSettings
from gadjax.config.naming import NamingSettings
from gadjax.config.settings import Settings
from gadjax.models.base import Kind

if TYPE_CHECKING:
    from flax import nnx

SomeKind = Kind[Settings, "nnx.Module", object]


def kind_of(settings: Settings) -> SomeKind:
    """Its functions take these very settings, and each other's results."""
    if isinstance(settings, ActivitySettings):
        from gadjax.models.activity.kind import ACTIVITY

        return cast(SomeKind, ACTIVITY)
    if isinstance(settings, GroupTransformerSettings):
        from gadjax.models.group_transformer.kind import GROUP_TRANSFORMER

        return cast(SomeKind, GROUP_TRANSFORMER)
    if isinstance(settings, WindowSettings):
        from gadjax.models.s3r2.kind import WINDOW_KINDS

        return cast(SomeKind, WINDOW_KINDS[settings.model.kind])
    if isinstance(settings, G2LSettings):
        from gadjax.models.g2l.kind import G2L

        return cast(SomeKind, G2L)
    if isinstance(settings, NamingSettings):
        from gadjax.models.naming.kind import NAMING

        return cast(SomeKind, NAMING)
    from gadjax.models.relative.kind import RELATIVE

    return cast(SomeKind, RELATIVE)


def outline_of(settings: Settings, activities: tuple[str, ...]) -> "nnx.Module":
    """The network with shapes in place of arrays, for stored weights to fill."""
    from flax import nnx

    return nnx.eval_shape(lambda: kind_of(settings).network(settings, activities, 0))
