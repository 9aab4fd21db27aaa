"""This runs the activity model on its oracle's inputs, for the tests and for benchmarks/accelerator.py."""

import dataclasses
import json
from pathlib import Path

import jax
import numpy as np
from flax import nnx
from safetensors.numpy import save_file

import gadjax
from gadjax.models.activity.batches import ClipLabels, Clips
from gadjax.models.activity.losses import clip_losses, match_groups
from gadjax.models.activity.released.cafe import released_key
from tests.margins import Margin, Results, largest_error
from tests.oracles.activity_model import recipe

FOLDER = Path(recipe.__file__).parent
EXPECTED = np.load(FOLDER / "expected.npz")
CLIPS = [recipe.clip(1, 9, 192, 320), recipe.clip(2, 14, 192, 320)]

_FLOAT32_TOLERANCE, _FLOAT32_TOLERANCES = 1e-3, {"matched_token": 0, "gradient_norms": 0.01}
# The released program has no bfloat16 numbers. These are about three times the errors that gadjax has on a CPU.
_BFLOAT16_TOLERANCES = {
    "feature_map": 0.6,
    "action_logits": 0.1,
    "activity_logits": 0.15,
    "actor_embeddings": 0.01,
    "membership": 0.15,
    "matched_token": 0,
    "losses": 0.025,
    "total_loss": 0.03,
    "gradient_norms": 0.35,
}
_SMALLEST_NORM = 1e-3


def released_tensors():
    return recipe.weights(json.loads((FOLDER / "shapes.json").read_text()), 0)


def load_model(tensors, folder, precision):
    """The weights go through a file in this folder, as a user's would."""
    save_file(tensors, path := folder / "cafe.safetensors")
    return gadjax.load(path, precision=precision)


def _batch():
    boxes, present = np.zeros((2, 5, 14, 4), np.float32), np.zeros((2, 5, 14), bool)
    members = np.zeros((2, 2, 14), bool)
    for place, clip in enumerate(CLIPS):
        people = len(clip["group"])
        boxes[place, :, :people], present[place, :, :people] = clip["boxes"] / np.float32([320, 192] * 2), True
        members[place, :, :people] = clip["group"] == np.arange(2)[:, None]
    clips = Clips(np.stack([clip["frames"] for clip in CLIPS]), boxes, present, np.ones((2, 5), bool))
    return clips, ClipLabels(members, np.stack([clip["activity"] for clip in CLIPS]))


def _of_outputs(outputs, mode, actors) -> Results:
    membership = jax.nn.softmax(outputs.membership_logits, axis=1)
    return {
        "action_logits": (outputs.action_logits[actors], EXPECTED[f"{mode}/action_logits"][actors]),
        "activity_logits": (outputs.activity_logits, EXPECTED[f"{mode}/activity_logits"]),
        "actor_embeddings": (outputs.actor_embeddings[actors], EXPECTED[f"{mode}/actor_embeddings"][actors]),
        "membership": (membership.swapaxes(1, 2)[actors], EXPECTED[f"{mode}/membership"].swapaxes(1, 2)[actors]),
    }


def inference(model) -> Results:
    clips, _ = _batch()
    run = nnx.jit(lambda network, clips: (network(clips), network.backbone(clips.frames[0, :1])[0]))
    outputs, feature_map = run(model.network, clips)
    trunk = {"feature_map": (feature_map, EXPECTED["eval/feature_map"])}
    return trunk | _of_outputs(outputs, "eval", clips.present.any(1))


def score_clip(model) -> Results:
    scores = model.score_clip(CLIPS[0]["frames"], CLIPS[0]["boxes"])
    return {
        "membership": (scores.membership, EXPECTED["eval/membership"][0, :, :9]),
        "activity": (scores.activity, jax.nn.softmax(EXPECTED["eval/activity_logits"][0])),
    }


def training(model) -> Results:
    network, (clips, labels) = nnx.clone(model.network), _batch()
    network.settings = dataclasses.replace(network.settings, dropout=0.0)
    actors = clips.present.any(1)

    def total(network, clips, labels):
        outputs = network(clips, jax.random.split(jax.random.key(0), 2))
        parts = clip_losses(outputs, labels, actors)
        loss = parts["action"] + parts["activity"] + 5 * parts["membership"] + 2 * parts["consistency"]
        return loss.mean(), (outputs, parts, match_groups(outputs, labels, actors))

    differentiate = nnx.jit(nnx.value_and_grad(total, has_aux=True))
    (loss, (outputs, parts, matches)), gradient = differentiate(network, clips, labels)
    in_order = [parts[name] for name in ("action", "activity", "membership", "consistency")]
    norms = {released_key(path): np.linalg.norm(leaf[...]) for path, leaf in nnx.to_flat_state(gradient)}
    expected_norms = json.loads((FOLDER / "gradient_norms.json").read_text())
    assert norms.keys() == expected_norms.keys()
    return _of_outputs(outputs, "train", actors) | {
        "matched_token": (matches.argmax(1), EXPECTED["train/matched_token"]),
        "losses": (np.transpose(in_order), EXPECTED["train/losses"]),
        "total_loss": (loss, EXPECTED["train/total_loss"]),
        "gradient_norms": ([norms[key] for key in expected_norms], list(expected_norms.values())),
    }


def margins(results: Results, precision: str) -> dict[str, Margin]:
    return {name: Margin(_error(name, *pair), _tolerance(name, precision)) for name, pair in results.items()}


def _error(name, got, expected):
    if name != "gradient_norms":
        return largest_error(got, expected)
    # Their error is relative. Three are truly zero, so those need a floor.
    scale = np.maximum(expected, _SMALLEST_NORM)
    return largest_error(got / scale, expected / scale)


def _tolerance(name, precision):
    return _BFLOAT16_TOLERANCES[name] if precision == "bfloat16" else _FLOAT32_TOLERANCES.get(name, _FLOAT32_TOLERANCE)
