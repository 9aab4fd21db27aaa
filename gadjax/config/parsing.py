"""From the keys and values of a file, a command line or a program to checked `Settings`, and back."""

import dataclasses
from collections.abc import Mapping
from typing import cast

from ml_collections import ConfigDict

from data_pipelines.errors import InputError, check_choice, suggestion
from gadjax.config.activity import ActivitySettings
from gadjax.config.crowd_baselines import DisMatSettings, G2LSettings, GnnGruSettings, S3R2Settings
from gadjax.config.fields import Section, fields_of
from gadjax.config.group_transformer import GroupTransformerSettings
from gadjax.config.naming import NAMING, NamingSettings
from gadjax.config.plugins import find_plugin, missing_plugin
from gadjax.config.relative import RelativeSettings
from gadjax.config.settings import SeedSettings, Settings, dotted

KINDS: dict[str, type[Settings]] = {
    "activity": ActivitySettings,
    "group_transformer": GroupTransformerSettings,
    "relative": RelativeSettings,
    "s3r2": S3R2Settings,
    "gnn_gru": GnnGruSettings,
    "dis_mat": DisMatSettings,
    "g2l": G2LSettings,
    NAMING: NamingSettings,
}
_DATA_PLUGINS = ("reader", "benchmark")


def flatten(sections: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """With dotted keys, as in `model.tokens`."""
    flat: dict[str, object] = {}
    for name, value in sections.items():
        flat |= flatten(value, dotted(prefix, name)) if isinstance(value, Mapping) else {dotted(prefix, name): value}
    return flat


def nested(flat: Mapping[str, object]) -> dict[str, object]:
    """The form that files hold: a mapping for each section."""
    sections: dict[str, dict[str, object]] = {}
    for key, value in flat.items():
        prefix, _, name = key.rpartition(".")
        sections.setdefault(prefix, {})[name] = value
    return {**sections.pop("", {}), **sections}


def settings_of(config: ConfigDict | Settings) -> Settings:
    """A `ConfigDict` may have been changed in any way since it was loaded, so it is checked whole."""
    if isinstance(config, Settings):
        return config
    if not isinstance(config, ConfigDict):
        raise InputError(f"The config must come from gadjax.load_config, and this is a {type(config).__name__}.")
    return parse(flatten(config.to_dict()))


def as_config(settings: Settings) -> ConfigDict:
    """It takes no new keys. Its values are checked when it is used, so it leaves their types alone."""
    return ConfigDict(nested(settings.by_key()), type_safe=False).lock()


def parse(values: Mapping[str, object], is_stored: bool = False) -> Settings:
    """Dotted keys that are missing get their defaults. A stored model opens without the plug-ins for its data."""
    check_choice("model.kind", kind := str(values.get("model.kind", "activity")), KINDS)
    defaults = KINDS[kind]()
    classes = {prefix: type(section) for prefix, section in defaults.sections().items()}
    plugins = _plugin_classes(defaults, values, is_stored)
    if is_stored:
        unread = [f"{section}." for section in _DATA_PLUGINS if section not in plugins]
        values = {key: value for key, value in values.items() if not key.startswith(tuple(unread))}
    _check_keys(values, classes | plugins)
    sections = {prefix: _section(one, prefix, values) for prefix, one in classes.items()}
    seed = cast(SeedSettings, sections.pop("")).seed
    own = {prefix: _section(one, prefix, values) for prefix, one in plugins.items()}
    return dataclasses.replace(defaults, seed=seed, plugins=own, **cast(dict, sections))


def changed(settings: Settings, overrides: Mapping[str, object], is_stored: bool = False) -> Settings:
    """With these dotted keys set. A plug-in that is no longer chosen takes its section with it."""
    if overrides.get("model.kind", settings.model.kind) != settings.model.kind:
        raise InputError(
            f"This run is of the kind {settings.model.kind}. Only --config custom, without --init, lets you choose "
            "another."
        )
    replaced = [
        f"{entry.rules.plugin}."
        for entry in settings.entries()
        if entry.rules.plugin and overrides.get(entry.key, entry.value) != entry.value
    ]
    kept = {key: value for key, value in settings.by_key().items() if not key.startswith(tuple(replaced))}
    return parse({**kept, **overrides}, is_stored)


def _plugin_classes(defaults: Settings, values: Mapping[str, object], is_stored: bool) -> dict[str, type[Section]]:
    classes = {}
    for key, default, _, rules in defaults.entries():
        if rules.plugin and (name := str(values.get(key, default))) not in rules.choices:
            if (plugin := find_plugin(rules.plugin, name)) is not None:
                classes[rules.plugin] = plugin.settings
            elif not (is_stored and rules.plugin in _DATA_PLUGINS):
                raise missing_plugin(key, rules.plugin, name, rules.choices)
    return classes


def _check_keys(values: Mapping[str, object], classes: Mapping[str, type[Section]]) -> None:
    known = [dotted(prefix, field.name) for prefix, section in classes.items() for field in fields_of(section)]
    for key in values:
        if key not in known:
            same_name = [other for other in known if other.endswith("." + key.rpartition(".")[2])]
            hint = f"Did you mean {' or '.join(same_name)}?" if same_name else suggestion(key, known)
            raise InputError(f"The config has no {key}. {hint}")


def _section(section: type[Section], prefix: str, values: Mapping[str, object]) -> Section:
    given = {
        field.name: field.checked(values[key], key)
        for field in fields_of(section)
        if (key := dotted(prefix, field.name)) in values
    }
    return section(**given)
