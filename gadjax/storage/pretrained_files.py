"""The files of a model as `transformers` saves one, in a folder or on huggingface.co."""

import json
from dataclasses import dataclass
from pathlib import Path

from data_pipelines.errors import InputError, path_suggestion

CONFIG, PREPROCESSING, WEIGHTS = "config.json", "preprocessor_config.json", "model.safetensors"


def hub_file(repository: str, name: str) -> Path:
    """A file that has been downloaded never waits for the network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, name)
    return Path(cached if isinstance(cached, str) else hf_hub_download(repository, name))


@dataclass(frozen=True)
class PretrainedFiles:
    source: str
    """It is a folder, or else a name on huggingface.co."""
    role: str
    """Messages call the model this."""
    option: str
    """This is how a user names a folder of these files."""
    needed: tuple[str, ...] = (CONFIG, PREPROCESSING, WEIGHTS)

    def path(self, name: str) -> Path:
        failure = f"Can't load the {self.role} {self.source}"
        if (folder := Path(self.source).expanduser()).is_dir():
            if not (folder / name).is_file():
                raise InputError(f"{failure}: the folder has no {name}.")
            return folder / name

        from huggingface_hub.errors import HFValidationError

        try:
            return hub_file(self.source, name)
        except HFValidationError:
            raise InputError(
                f"{failure}: it is no folder, and no name on huggingface.co. {path_suggestion(folder)}".strip()
            ) from None
        except Exception as error:  # the hub's errors and its HTTP client's have no common base
            *others, last = self.needed
            raise InputError(
                f"{failure}: it is no folder, and its {name} didn't come from huggingface.co "
                f"({type(error).__name__}).\nWith no network, copy its {', '.join(others)} and {last} into a "
                f"folder, and pass {self.option}."
            ) from None

    def settings(self, name: str) -> dict:
        """The file holds one JSON object."""
        content = (file := self.path(name)).read_bytes()
        try:
            settings = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file} is not JSON: {error}") from None
        if not isinstance(settings, dict):
            raise InputError(f"{file} must hold a JSON object.")
        return settings


def agrees(settings: dict, usual: dict) -> bool:
    """A setting that is left out has the usual value."""
    return all(settings.get(name) in (None, value) for name, value in usual.items())
