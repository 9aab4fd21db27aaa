"""This writes the rest of this folder. It needs the `detect` extra.

With the name of a published SigLIP and a file, it writes that model's outputs into the file instead.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import recipe
import sentencepiece
import torch
import transformers
from safetensors.numpy import load_file

VOCABULARY_SIZE, LONGEST_TEXT, IMAGE_SIDE = 40, 48, 32


def write_outputs(source: str | Path, file: str | Path) -> None:
    network = transformers.SiglipModel.from_pretrained(source).eval()
    pixels = transformers.SiglipImageProcessorPil.from_pretrained(source)(recipe.images(), return_tensors="pt")
    tokens = transformers.SiglipTokenizer.from_pretrained(source)(
        recipe.TEXTS,
        padding="max_length",
        truncation=True,
        max_length=network.config.text_config.max_position_embeddings,
        return_tensors="pt",
    ).input_ids
    with torch.inference_mode():
        outputs = network(tokens, pixels.pixel_values)
    np.savez_compressed(file, tokens=tokens, images=outputs.image_embeds, texts=outputs.text_embeds)


def write_tiny_model(folder: Path) -> None:
    # Of the published model's many rules, the tokenizer relies on this one: the mark of a word's start is a space.
    (rules := folder / "rules.tsv").write_text("2581\t20\n")
    with (folder / "spiece.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([recipe.TEXTS[0], recipe.TEXTS[-1], "the quick brown fox jumps over a lazy dog"]),
            model_writer=file,
            vocab_size=VOCABULARY_SIZE,
            normalization_rule_tsv=str(rules),
            character_coverage=1.0,
            **{"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1},
        )
    tower = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = {"vocab_size": VOCABULARY_SIZE, "max_position_embeddings": LONGEST_TEXT, "bos_token_id": None}
    config = transformers.SiglipConfig(
        text_config=tower | text | {"eos_token_id": 1},
        vision_config=tower | {"image_size": IMAGE_SIDE, "patch_size": 8},
    )
    transformers.SiglipModel(config).save_pretrained(folder)
    transformers.SiglipImageProcessorPil(size={"height": IMAGE_SIDE, "width": IMAGE_SIDE}).save_pretrained(folder)
    for name in recipe.SETTINGS:
        shutil.copyfile(folder / name, recipe.HERE / name)
    shapes = [f'"{key}": {list(value.shape)}' for key, value in sorted(load_file(folder / "model.safetensors").items())]
    (recipe.HERE / "shapes.json").write_text("{\n" + ",\n".join(shapes) + "\n}\n")
    recipe.write_model(folder)


if len(sys.argv) > 1:
    write_outputs(*sys.argv[1:])
else:
    with tempfile.TemporaryDirectory() as temporary:
        write_tiny_model(Path(temporary))
        write_outputs(temporary, recipe.HERE / "expected.npz")
