"""The activity model's entry in the table of kinds, with the weights that its training starts from."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np
from flax import nnx
from jaxtyping import Array

from data_pipelines.dataset import DataSet
from data_pipelines.errors import InputError
from data_pipelines.terminal import console
from gadjax.backbones.table import load_first_weights
from gadjax.config.activity import ActivityModelSettings, ActivitySettings
from gadjax.config.relative import RelativeModelSettings
from gadjax.models.activity.frames import open_records, stored_frames
from gadjax.models.activity.methods.base import SomeMethod
from gadjax.models.activity.methods.grouping_transformer import ActivityNetwork
from gadjax.models.activity.methods.table import build_method
from gadjax.models.activity.model import ActivityModel, scoring_programs
from gadjax.models.activity.objective import ActivityObjective
from gadjax.models.activity.proposer import proposer_of
from gadjax.models.base import Kind, OpenModel, SomeModel
from gadjax.models.warm_start import starting_model, take_weights
from gadjax.storage.arrays import fill_by_name, named_arrays

if TYPE_CHECKING:
    from data_pipelines.feeding.records import Records

_NO_GROUP = -1


def _first_network(config: ActivitySettings, activities: tuple[str, ...], open_model: OpenModel) -> SomeMethod:
    """The backbone's and the crowd model's own weights are needed only where a starting model brings none."""
    network, start = build_method(config, activities, config.seed), starting_model(config, open_model)
    brought = cast(ActivityModelSettings, start.config.model) if start else None
    if network.backbone is not None and not (brought and brought.backbone == config.model.backbone):
        load_first_weights(network.backbone, config)
    if isinstance(network, ActivityNetwork) and network.proposals is not None and not (brought and brought.proposals):
        fill_by_name(network.proposals.crowd, named_arrays(nnx.state(_crowd_network(config, open_model))))
    if start is not None:
        _take_weights_by_activity(network, activities, start)
    return network


def _crowd_network(config: ActivitySettings, open_model: OpenModel) -> nnx.Module:
    crowd = open_model(config.model.proposals)
    sizes = crowd.config.model
    if not isinstance(sizes, RelativeModelSettings) or sizes.kind != "relative":
        raise InputError(f"model.proposals must be a relative model, and {config.model.proposals} isn't.")
    needed = {name: getattr(sizes, name) for name in ("members", "width", "rounds", "has_time")}
    if needed != {name: getattr(config.model.crowd, name) for name in needed}:
        options = " ".join(f"--config.model.proposal_{name}={value}" for name, value in needed.items())
        raise InputError(f"{config.model.proposals} is not of the bundled model's size. Pass {options}.")
    return crowd.network


def _take_weights_by_activity(network: SomeMethod, activities: Sequence[str], start: SomeModel) -> None:
    """An activity keeps its column in the heads if the starting model knows its name, wherever it stood."""
    known = {name.casefold(): column for column, name in enumerate(start.activities)}
    columns = {ours: known[name.casefold()] for ours, name in enumerate(activities) if name.casefold() in known}
    ours, theirs = np.array([*columns.items(), (_NO_GROUP, _NO_GROUP)]).T
    actions = network.settings.action_names, cast(ActivityModelSettings, start.config.model).action_names

    def adapt(name: str, new: Array, old: Array) -> Array:
        if name.startswith("action_head") and any(actions):
            return old if actions[0] == actions[1] else new
        by_activity = name.startswith(("action_head", "activity_head")) and new.shape[:-1] == old.shape[:-1]
        return new.at[..., ours].set(old[..., theirs]) if by_activity else old

    take_weights(network, start.network, adapt)
    if unknown := [name or "(unnamed)" for name in activities if name.casefold() not in known]:
        console.print(f"New activities, started anew in action_head and activity_head: {', '.join(unknown)}")


def _objective(
    config: ActivitySettings, network: SomeMethod, data: DataSet, records: "Records | None"
) -> ActivityObjective:
    clips = data.training_clips
    frames = stored_frames(config, network, clips, records, config.data.flip)
    return ActivityObjective(config, data.activities, clips, frames, proposer_of(network))


ACTIVITY: Kind[ActivitySettings, SomeMethod, "Records"] = Kind(
    build_method, _first_network, _objective, ActivityModel, scoring_programs, open_records, names_activities=True
)
