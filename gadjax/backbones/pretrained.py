"""The file that `model.weights` names: a local one, or a backbone's own from huggingface.co."""

from pathlib import Path

from data_pipelines.errors import InputError

PRETRAINED = "imagenet"
"""The `model.weights` that asks for the download, whatever the backbone was trained on."""


def weights_file(weights: str, repository: str) -> Path:
    """A file that is here never waits for the network."""
    path = _download(repository) if weights == PRETRAINED else Path(weights).expanduser()
    if not path.is_file():
        raise InputError(f"model.weights must be imagenet, random or a file, and there is no file {path}.")
    return path


def _download(repository: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, "model.safetensors"), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # the hub's errors and its HTTP client's have no common base
        raise InputError(
            f"Couldn't download {repository} from huggingface.co ({type(error).__name__}). Copy its model.safetensors "
            "to this machine and pass --config.model.weights=FILE."
        ) from None
