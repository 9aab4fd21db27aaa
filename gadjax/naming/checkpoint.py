"""A SigLIP's files: its sizes, its tokenizer and its weights. Opening them imports no JAX."""

import functools
import string
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from jaxtyping import Int
from safetensors import SafetensorError, safe_open
from sentencepiece import SentencePieceProcessor

from data_pipelines.errors import InputError
from data_pipelines.footage.base import version_of_files
from gadjax.storage.pretrained_files import CONFIG, PREPROCESSING, WEIGHTS, PretrainedFiles, agrees

_VOCABULARY = "spiece.model"
_USUAL_TOWER = {"hidden_act": "gelu_pytorch_tanh", "layer_norm_eps": 1e-6, "num_channels": 3}
_OPTION = "--naming-model FOLDER, or to train, --config.model.naming_model=FOLDER"
_BICUBIC = 3
_USUAL_PREPROCESSING = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3, "resample": _BICUBIC}
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


@dataclass(frozen=True)
class TowerSizes:
    """They have the names and the defaults that config.json gives them. Each tower reads only its own."""

    hidden_size: int = 768
    intermediate_size: int = 3072
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    image_size: int = 224
    patch_size: int = 16
    vocab_size: int = 32_000
    max_position_embeddings: int = 64


class SiglipCheckpoint:
    """Making one downloads the files that are missing, and raises unless they are a SigLIP's."""

    def __init__(self, source: str) -> None:
        files = PretrainedFiles(source, "naming model", _OPTION, (CONFIG, PREPROCESSING, _VOCABULARY, WEIGHTS))
        config = files.settings(CONFIG)
        towers = [config.get(name) or {} for name in ("vision_config", "text_config")]
        is_usual = (
            config.get("model_type") == "siglip"
            and all(isinstance(tower, dict) and agrees(tower, _USUAL_TOWER) for tower in towers)
            and agrees(files.settings(PREPROCESSING), _USUAL_PREPROCESSING)
        )
        if not is_usual:
            raise InputError(f"The naming model {source} is no SigLIP like google/siglip-base-patch16-224.")
        self.source = source
        self.image, self.text = (_sizes(tower, source) for tower in towers)
        self._tokenizer = _read_tokenizer(files.path(_VOCABULARY))
        self.weights = files.path(WEIGHTS).resolve()
        try:
            self._tensors = safe_open(self.weights, "numpy")
        except SafetensorError as error:
            raise InputError(f"{self.weights} can't be read as safetensors: {error}") from None

    @property
    def version(self) -> str:
        return version_of_files([], [self.weights])

    def tensors(self, *prefixes: str) -> dict[str, np.ndarray]:
        """Only those whose names start so are read."""
        names = self._tensors.keys()
        return {name: self._tensors.get_tensor(name) for name in names if name.startswith(prefixes)}

    def check_words(self, names: Sequence[str]) -> None:
        """All text in a script that the tokenizer lacks would look the same."""
        for name, tokens in zip(names, self.tokens(names), strict=True):
            if tokens[0] == self._tokenizer.eos_id() or self._tokenizer.unk_id() in tokens:
                raise InputError(f"The naming model can't read the activity {name!r}. Give it in English words.")

    def tokens(self, texts: Sequence[str]) -> Int[np.ndarray, "P L"]:
        """SigLIP was trained on lower case without punctuation, padded to one length with the token that ends it."""
        length = self.text.max_position_embeddings
        tokens = np.full((len(texts), length), self._tokenizer.eos_id(), np.int32)
        for row, text in zip(tokens, texts, strict=True):
            own = self._tokenizer.encode(" ".join(text.lower().translate(_NO_PUNCTUATION).split()))[: length - 1]
            row[: len(own)] = own
        return tokens


@functools.lru_cache(1)
def open_checkpoint(source: str) -> SiglipCheckpoint:
    return SiglipCheckpoint(source)


def _sizes(tower: dict, source: str) -> TowerSizes:
    sizes = {field.name: tower.get(field.name, field.default) for field in fields(TowerSizes)}
    for name, size in sizes.items():
        if type(size) is not int or size < 1:
            raise InputError(f"The naming model {source} has {size!r} for {name} in its {CONFIG}, and needs a count.")
    if sizes["hidden_size"] % sizes["num_attention_heads"]:
        raise InputError(f"In the naming model {source}, hidden_size must be a multiple of the number of heads.")
    return TowerSizes(**sizes)


def _read_tokenizer(file: Path) -> SentencePieceProcessor:
    try:
        return SentencePieceProcessor(model_file=str(file))
    except (RuntimeError, OSError) as error:
        raise InputError(f"{file} is no SentencePiece model: {error}") from None
