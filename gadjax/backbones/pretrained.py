"""The file that `model.weights` names: a local one, or a backbone's own from huggingface.co."""

from pathlib import Path

from data_pipelines.errors import InputError
from gadjax.storage.pretrained_files import WEIGHTS, hub_file

PRETRAINED = "imagenet"
"""The `model.weights` that asks for the download, whatever the backbone was trained on."""


def weights_file(weights: str, repository: str) -> Path:
    path = _download(repository) if weights == PRETRAINED else Path(weights).expanduser()
    if not path.is_file():
        raise InputError(f"model.weights must be imagenet, random or a file, and there is no file {path}.")
    return path


def _download(repository: str) -> Path:
    try:
        return hub_file(repository, WEIGHTS)
    except Exception as error:  # the hub's errors and its HTTP client's have no common base
        raise InputError(
            f"Couldn't download {repository} from huggingface.co ({type(error).__name__}). Copy its model.safetensors "
            "to this machine and pass --config.model.weights=FILE."
        ) from None
