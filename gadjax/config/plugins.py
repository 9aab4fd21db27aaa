"""The plug-ins that are known, by their names.

A stored model holds only a name. It is looked for among those that are registered and among installed packages' entry
points, so opening a model never imports what it says.
"""

import runpy
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, cast

from data_pipelines.errors import InputError, suggestion
from gadjax.config.fields import Section
from gadjax.config.settings import Settings

ENTRY_POINTS = "gadjax.plugins"


@dataclass(frozen=True)
class Plugin[Own: Section]:
    """Each sort of plug-in is a subclass, which adds the functions that its part of gadjax calls."""

    section: ClassVar[str]
    """The config's section for its settings: method, backbone, reader or benchmark."""
    built_in: ClassVar[Collection[str]]
    """The names that are taken."""

    name: str
    settings: type[Own]
    """A frozen dataclass that subclasses `Section`. `Section` itself has no settings."""

    def own_settings(self, config: Settings | None) -> Own:
        """The defaults, unless the config has this plug-in's."""
        own = config.plugins.get(self.section) if config else None
        return own if isinstance(own, self.settings) else self.settings()


_REGISTERED: dict[tuple[str, str], Plugin[Section]] = {}
_FILES_RUN: set[Path] = set()


def register[Own: Section](plugin: Plugin[Own]) -> None:
    """A later one of the same name replaces it, as when a notebook's cell runs again."""
    if plugin.name in plugin.built_in:
        raise InputError(f"gadjax has a {plugin.section} named {plugin.name!r}. Give the plug-in another name.")
    plugin.settings()  # its defaults must pass its own checks
    _REGISTERED[plugin.section, plugin.name] = cast(Plugin[Section], plugin)


def run_plugin_file(path: Path) -> None:
    """The user names it, so it is their own program. It calls `register`."""
    if (file := path.resolve()) in _FILES_RUN:
        return
    before = dict(_REGISTERED)
    try:
        runpy.run_path(str(file), run_name=f"gadjax_plugin_{len(_FILES_RUN)}")
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The plug-in {path} fails: {type(error).__name__}: {error}") from None
    if before == _REGISTERED:
        raise InputError(f"The plug-in {path} registers nothing. It must call gadjax.api.plugins.register.")
    _FILES_RUN.add(file)


def find_plugin(section: str, name: str) -> Plugin[Section] | None:
    if (section, name) not in _REGISTERED:
        import importlib.metadata

        for entry_point in importlib.metadata.entry_points(group=ENTRY_POINTS, name=name):
            try:
                entry_point.load()
            except ImportError as error:
                raise InputError(f"The installed plug-in {name} can't be imported: {error}") from None
    return _REGISTERED.get((section, name))


def plugin_named[Sort: "Plugin"](sort: type[Sort], name: str) -> Sort:
    if not isinstance(plugin := find_plugin(sort.section, name), sort):
        raise missing_plugin(f"The {sort.section}", sort.section, name, sort.built_in)
    return plugin


def missing_plugin(subject: str, section: str, name: str, built_in: Iterable[str]) -> InputError:
    known = [*filter(None, built_in), *(other for sort, other in _REGISTERED if sort == section)]
    return InputError(
        f"{subject} is {name!r}, and no {section} has that name. {suggestion(name, known) + ' ' if known else ''}"
        "If it is a plug-in's, install its package or pass --plugin FILE."
    )
