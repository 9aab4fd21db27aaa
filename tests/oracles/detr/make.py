"""This writes the rest of this folder. It needs the `detect` extra."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import recipe
import torch
import transformers
from safetensors.numpy import load_file

config = transformers.DetrConfig(
    backbone="resnet18",
    id2label=dict(enumerate(["chair", "cup", "dining table", "person"])),
    d_model=32,
    num_queries=24,
    encoder_layers=2,
    encoder_attention_heads=4,
    encoder_ffn_dim=48,
    decoder_layers=3,
    decoder_attention_heads=2,
    decoder_ffn_dim=40,
)
processor = transformers.DetrImageProcessor()
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    transformers.DetrForObjectDetection(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    for file in ("config.json", "preprocessor_config.json"):
        shutil.copyfile(folder / file, recipe.HERE / file)
    lines = [f'"{key}": {list(value.shape)}' for key, value in sorted(load_file(folder / "model.safetensors").items())]
    (recipe.HERE / "shapes.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    network = transformers.DetrForObjectDetection.from_pretrained(recipe.write_model(folder)).eval()

images = recipe.images()
with torch.inference_mode():
    outputs = network(**processor(images=list(images), do_resize=False, return_tensors="pt"))
    found = processor.post_process_object_detection(outputs, 0.3, [image.shape[:2] for image in images])
rows = [torch.column_stack([one["boxes"], one["scores"], one["labels"]]).numpy() for one in found]
np.savez_compressed(
    recipe.HERE / "expected.npz",
    logits=outputs.logits.numpy(),
    boxes=outputs.pred_boxes.numpy(),
    **{f"found/{place}": own for place, own in enumerate(rows)},
)
