"""This runs ProGraD on its oracle's inputs, and sets each result beside the released program's."""

import dataclasses
import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from safetensors.numpy import save_file

import gadjax
from gadjax.config.activity import LossSettings
from gadjax.models.activity.batches import ClipLabels, Clips
from gadjax.models.activity.losses import Criterion, match_groups
from tests.margins import Margin, Results, largest_error
from tests.oracles.prograd import recipe

FOLDER = Path(recipe.__file__).parent
EXPECTED = np.load(FOLDER / "expected.npz")
CLIPS = recipe.batches(0)
UNPADDED = 1
"""In both batches, this clip's people fill all of the released program's slots."""
_TOLERANCE = 1e-3
_LOSSES = ("action", "activity", "membership", "consistency")


def released_tensors(data_set="cafe"):
    name = "shapes.json" if data_set == "cafe" else f"shapes_{data_set}.json"
    return recipe.weights(json.loads((FOLDER / name).read_text()), 0)


def load_model(tensors, folder):
    """The weights go through a file in this folder, as a user's would."""
    save_file(tensors, path := folder / "prograd.safetensors")
    return gadjax.load(path, precision="float32", overrides={"model.backbone_heads": 3})


def score_clip(model, data_set="cafe") -> Results:
    """gadjax pads this clip to 16 people, so the two agree only if that padding is masked."""
    clip = CLIPS[data_set][UNPADDED]
    scores = model.score_clip(clip["frames"], clip["boxes"])
    membership, activity, action = (
        EXPECTED[f"{data_set}/{name}"][UNPADDED] for name in ("membership", "activity_logits", "action_logits")
    )
    classes = activity.shape[-1]
    return {
        "membership": (scores.membership, membership),
        "activity": (scores.activity[:, :classes], jax.nn.softmax(activity)),
        "action": (scores.action[:, :classes], jax.nn.softmax(action)),
    }


def _batch_with_padding_as_people():
    """The released program's padding is people whose boxes are all zeros. They reach no loss."""
    clips, size = CLIPS["cafe"], np.float32([recipe.WIDTH, recipe.HEIGHT] * 2)
    boxes, members, people = np.zeros((2, 5, 14, 4), np.float32), np.zeros((2, 2, 14), bool), np.zeros((2, 5, 14), bool)
    for place, clip in enumerate(clips):
        count = len(clip["group"])
        boxes[place, :, :count], people[place, :, :count] = clip["boxes"] / size, True
        members[place, :, :count] = clip["group"] == np.arange(2)[:, None]
    fed = Clips(np.stack([clip["frames"] for clip in clips]), boxes, np.ones_like(people), np.ones((2, 5), bool))
    return fed, fed._replace(present=people), ClipLabels(members, np.stack([clip["activity"] for clip in clips]))


def _released_total(parts, labels):
    """Its consistency loss divides the running sum again at each clip."""
    running = 0.0
    for mean, with_a_mate in zip(parts["consistency"], labels.members.sum((1, 2)), strict=True):
        running = running / with_a_mate + mean
    others = parts["action"] + parts["activity"] + 5 * parts["membership"]
    return others.mean() + 2 * running / len(others)


def training(model) -> Results:
    network, (fed, counted, labels) = nnx.clone(model.network), _batch_with_padding_as_people()
    network.settings = dataclasses.replace(network.settings, dropout=0.0)
    criterion = Criterion(LossSettings(matcher="device"))

    def total(network, fed):
        outputs = network(fed, jax.random.split(jax.random.key(0), 2))
        parts = network.losses(outputs, counted, labels, criterion)
        found = outputs._asdict() | {
            "membership": network.scores(outputs, fed).membership,
            "matched_token": match_groups(outputs, labels, counted.seen, criterion).argmax(1),
            "losses": jnp.stack([parts[name] for name in _LOSSES], axis=1),
        }
        return _released_total(parts, labels), found

    (loss, found), gradient = nnx.jit(nnx.value_and_grad(total, has_aux=True))(network, fed)
    found |= {"batch_total": loss, "prompt_gradient": gradient["backbone"]["prompts"][...]}
    return {name: (array, EXPECTED[f"cafe/{name}"]) for name, array in found.items()}


def margins(results: Results) -> dict[str, Margin]:
    return {name: Margin(largest_error(*pair), _TOLERANCE) for name, pair in results.items()}
