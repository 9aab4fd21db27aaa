"""GroupTransformer on a whole scene, in pieces that bound the memory and the number of compiled shapes."""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int

from data_pipelines.geometry.neighbours import Pairs, Presence
from data_pipelines.scene import Scene
from gadjax.config.group_transformer import GroupTransformerSettings
from gadjax.models.group_transformer.appearance import encoding_program
from gadjax.models.group_transformer.batches import SampleBatch
from gadjax.models.group_transformer.losses import mean_logit
from gadjax.models.group_transformer.network import CrowdNetwork, occlusion_weights
from gadjax.models.group_transformer.rows import Layout, Rows, Sizes
from gadjax.ops.outlines import outline_on
from gadjax.ops.padding import bucket, fine_bucket, padded

_CROPS_AT_ONCE = 2048
_PAIRS_AT_ONCE, _PAIRS_IN_CACHE = 1 << 15, 256


@functools.partial(jax.jit, static_argnums=0)
def _project(
    graph: nnx.GraphDef, variables: nnx.State, features: Float[Array, "R D"]
) -> tuple[Float[Array, "R U"], Float[Array, "R 512"]]:
    network = nnx.merge(graph, variables)
    assert network.occlusion is not None
    return network.occlusion(features)


@functools.partial(jax.jit, static_argnums=0)
def _features(graph: nnx.GraphDef, variables: nnx.State, rows: Rows, appearance: Array | None) -> Float[Array, "R 517"]:
    return nnx.merge(graph, variables)(*jax.tree.map(lambda array: array[None], (rows, appearance)))[0]


@functools.partial(jax.jit, static_argnums=0)
def _frame_logits(graph: nnx.GraphDef, variables: nnx.State, features: Array, pairs: Int[Array, "S 2"]) -> Array:
    logits = functools.partial(nnx.merge(graph, variables).frame_logits, features)
    return jax.lax.map(logits, pairs.reshape(-1, _PAIRS_IN_CACHE, 2)).ravel()


_weights = jax.jit(occlusion_weights, static_argnums=3)


def _room(rows: int) -> int:
    return fine_bucket(rows, 512, 8192)


def encode_appearance(
    network: CrowdNetwork, scene: Scene, stored: Float[np.ndarray, "R D"]
) -> tuple[Float[np.ndarray, " R"], Float[np.ndarray, "R 512"]]:
    """Each row's occlusion weight a, and its z."""
    size, room = min(_CROPS_AT_ONCE, _room(len(stored))), _room(len(stored))
    graph, variables = nnx.split(network)
    shapes = _project.eval_shape(graph, variables, jax.ShapeDtypeStruct((room, stored.shape[1]), stored.dtype))
    looks, values = (np.zeros(shape.shape, np.float32) for shape in shapes)
    for start in range(0, len(stored), size):
        piece, rows = stored[start : start + size], slice(start, start + size)
        looks[rows], values[rows] = _project(graph, variables, piece if len(piece) == size else padded(piece, size))
    person, present = padded(scene.row_person, room), padded(np.ones(len(stored), np.float32), room)
    weights = np.asarray(_weights(looks, person, present, bucket(len(scene.ids), 64)))[: len(stored)]
    return weights, weights[:, None] * values[: len(stored)]


def row_features(
    network: CrowdNetwork, scene: Scene, x_scale: float, stored: Float[np.ndarray, "R D"] | None
) -> Float[Array, "R 517"]:
    """Z, with padding after the scene's rows."""
    layout = Layout(scene, x_scale)
    present, absent, frames, seats = layout.sizes
    room = _room(present)
    sizes = Sizes(room, _room(max(absent, room // 4)), bucket(frames, 128), bucket(seats, 64))
    appearance = None if stored is None else jnp.asarray(padded(encode_appearance(network, scene, stored)[1], room))
    return _features(*nnx.split(network), layout.rows(sizes), appearance)


def edge_logits(
    network: CrowdNetwork, scene: Scene, features: Float[Array, "R 517"], edges: Pairs
) -> Float[np.ndarray, " E"]:
    return mean_over_shared_frames(scene, edges, functools.partial(_frame_logits, *nnx.split(network), features))


def mean_over_shared_frames(
    scene: Scene, edges: Pairs, score: Callable[[Int[np.ndarray, "S 2"]], Float[Array, " S"]]
) -> Float[np.ndarray, " E"]:
    """`score` gives pairs of rows their logits, and always gets the same number of pairs."""
    logits = []
    for shared in Presence(scene.row_person, scene.row_time, len(scene.ids)).shared(edges):
        pairs = np.stack([shared.first, shared.second], axis=1).astype(np.int32)
        starts = range(0, max(len(pairs), 1), _PAIRS_AT_ONCE)
        parts = [score(padded(pairs[start : start + _PAIRS_AT_ONCE], _PAIRS_AT_ONCE)) for start in starts]
        frame_logits = np.concatenate(parts, dtype=float)[: len(pairs)]
        logits.append(mean_logit(shared.reduce(np.add, frame_logits), shared.counts))
    return np.concatenate(logits)


def scoring_programs(
    config: GroupTransformerSettings, network: CrowdNetwork, batch: SampleBatch, devices: Sequence[jax.Device]
) -> dict[str, jax.stages.Lowered]:
    """They are those for a scene of as many rows as the batch's samples have."""
    on_device = functools.partial(outline_on, devices[0])
    graph, variables = nnx.split(on_device(network))
    rows, stored, _ = on_device(jax.tree.map(lambda array: array[0], batch))
    programs, appearance = {}, None
    if stored is not None:
        looks, appearance = on_device(_project.eval_shape(graph, variables, stored))
        piece = on_device(jax.ShapeDtypeStruct((min(len(stored), _CROPS_AT_ONCE), stored.shape[1]), stored.dtype))
        present = on_device(np.ones(len(stored), np.float32))
        programs["encode"] = encoding_program(config, devices[0])
        programs["project"] = _project.lower(graph, variables, piece)
        programs["weights"] = _weights.lower(looks, rows.person, present, bucket(rows.seats.shape[1], 64))
    traced = _features.trace(graph, variables, rows, appearance)
    features, pairs = on_device((traced.out_info, np.zeros((_PAIRS_AT_ONCE, 2), np.int32)))
    return programs | {
        "features": traced.lower(),
        "frame_logits": _frame_logits.lower(graph, variables, features, pairs),
    }
