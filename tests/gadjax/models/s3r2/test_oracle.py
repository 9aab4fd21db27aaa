"""S3R2 against its released program. The window is padded from 9 people to 16, as in a batch."""

import json
import re
from pathlib import Path

import jax
import numpy as np
import pytest
from flax import nnx

from data_pipelines.scene import Scene
from gadjax.models.s3r2 import adjacency
from gadjax.models.s3r2.adjacency import CUTOFF, adjacency_of
from gadjax.models.s3r2.network import GnnGruNetwork, S3R2Network
from gadjax.models.s3r2.objective import (
    GroupingObjective,
    RecoveryObjective,
    WindowBatch,
    grouping_loss,
    stacked_windows,
)
from gadjax.models.s3r2.skeletons import SkeletonBranch
from gadjax.models.s3r2.trunk import RecoveryNetwork
from gadjax.models.s3r2.windows import window_at
from gadjax.storage.arrays import fill_by_name, named_arrays, shapes_of
from gadjax.storage.torch_layout import LEAF_NAMES
from tests.builders import settings_for
from tests.oracles.s3r2 import recipe

FOLDER = Path(recipe.__file__).parent
EXPECTED = np.load(FOLDER / "expected.npz")
WEIGHTS = recipe.weights(json.loads((FOLDER / "shapes.json").read_text()), 0)
INPUTS = recipe.inputs(0)
PEOPLE = len(INPUTS.groups)
RENAMES = {
    r"trunk\.skeleton\.units\.(\d)": lambda match: f"encoder_shiftgcn.l{int(match[1]) + 1}",
    r"trunk\.skeleton\.output": "encoder_shiftgcn.fc",
    r"spatial\.linear\.weight": "gcn1.Linear_weight",
    r"spatial\.linear\.bias": "gcn1.Linear_bias",
    r"spatial\.mask": "gcn1.Feature_Mask",
    r"spatial\.norm": "gcn1.bn",
    r"spatial\.skip\.linear": "gcn1.down.0",
    r"spatial\.skip\.norm": "gcn1.down.1",
    r"temporal\.norm1": "tcn1.bn",
    r"temporal\.norm2": "tcn1.bn2",
    r"temporal\.shift1\.shift": "tcn1.shift_in.ypos",
    r"temporal\.shift2\.shift": "tcn1.shift_out.ypos",
    r"temporal\.linear": "tcn1.temporal_linear",
    r"(l\d+)\.skip\.linear": r"\1.residual.conv",
    r"(l\d+)\.skip\.norm": r"\1.residual.bn",
    r"trunk\.layers": "c_st_gcns",
    "graph_layer": "c_st_gcns.2",
    r"(?<=\d)\.linear": ".gcn.conv",
    r"(?<=\d)\.norm1": ".tcn.0",
    r"(?<=\d)\.prelu1": ".tcn.1",
    "over_time": "tcn.2",
    r"(?<=\d)\.norm2": ".tcn.3",
    r"(?<=\d)\.prelu2": ".prelu",
    r"skip\.linear": "residual.0",
    r"skip\.norm": "residual.1",
    r"convolutions\.2": "tpcnn_ouput",
    "convolutions": "tpcnns",
    r"^prelu(\d)": lambda match: f"prelus.{int(match[1]) - 1}",
    r"head\.forwards\.of_(.)\w+\.(\w+)": lambda match: f"head.gru.{match[2]}_{match[1].replace('s', 'h')}h_l0",
    r"head\.backwards\.of_(.)\w+\.(\w+)": lambda match: f"head.gru.{match[2]}_{match[1].replace('s', 'h')}h_l0_reverse",
    r"head\.norm1": "head.norm_gru",
    r"head\.norm2": "head.norm",
    r"head\.hidden": "head.fc_edge",
    r"head\.classifier": "relationnet.fc_groups.0",
    "head": "relationnet.graph",
}


def released_array(name, shape):
    module, _, leaf = name.rpartition(".")
    key = f"{module}.{(LEAF_NAMES | {'slope': 'weight'}).get(leaf, leaf)}"
    for ours, theirs in RENAMES.items():
        key = re.sub(ours, theirs, key)
    if "thetas" in key:
        tensor = np.concatenate([WEIGHTS[key.replace("thetas", f"fc_rn_theta_list.{k}")] for k in range(8)])
    else:
        tensor = WEIGHTS[key]
    if leaf == "kernel" and not key.endswith("Linear_weight"):
        tensor = tensor.transpose(*range(2, tensor.ndim), 1, 0).reshape(-1, len(tensor))
    # Without skeletons, the first layer has only the position code's columns, which are the last.
    return tensor[-shape[0] :] if len(shape) == 2 and leaf == "kernel" else tensor.reshape(shape)


def released(network_class, skeletons):
    network = nnx.eval_shape(lambda: network_class(skeletons, nnx.Rngs(0)))
    fill_by_name(network, {name: released_array(name, shape) for name, shape in shapes_of(network).items()})
    return network


def oracle_batch(padding=1):
    boxes = np.where(INPUTS.present[..., None], INPUTS.boxes[..., [1, 0, 3, 2]], np.nan).swapaxes(0, 1)
    _, window = window_at(Scene.from_boxes("", boxes, image_size=(1, 1)), 0, settings_for("s3r2"))
    batch = stacked_windows([WindowBatch(window._replace(skeleton=INPUTS.skeleton), INPUTS.groups, window.code)])
    for array in (batch.windows.feet, batch.windows.code, batch.windows.skeleton, batch.group, batch.true_code):
        array[:, PEOPLE:] = padding
    return batch


@pytest.mark.parametrize(("suffix", "parameters"), [("", 1_662_105), ("_positions", 1_006_519)])
def test_both_stages_agree(suffix, parameters, monkeypatch):
    if suffix:
        monkeypatch.setattr(adjacency, "_PAIRS_AT_ONCE", 64)  # as a large crowd is scored
    network, recovery = (released(one, not suffix) for one in (S3R2Network, RecoveryNetwork))

    @jax.jit
    def outputs(network, recovery, batch):
        windows, window = batch.windows, jax.tree.map(lambda array: array[0], batch.windows)
        recovery.trunk = network.trunk  # they are equal, and so are compiled once
        found = {}
        if not suffix:
            code = network.trunk.skeleton(windows.skeleton, None)
            found["skeleton_code"] = code[0, :PEOPLE]
            monkeypatch.setattr(SkeletonBranch, "__call__", lambda *_: code)  # tracing it is most of this test's time
        logits = network(windows)[0]
        return found | {
            f"features_frame3{suffix}": network.trunk(windows, None)[0, :PEOPLE, 3],
            f"logits{suffix}": logits[:PEOPLE, :PEOPLE],
            f"loss{suffix}": grouping_loss(logits, batch.group[0], window.real),
            f"recovered{suffix}": recovery(windows, None, CUTOFF)[0, :PEOPLE],
            "adjacency": jax.vmap(adjacency_of, (None, 0), 1)(window, np.arange(PEOPLE))[..., :PEOPLE],
            "position_code": window.code[:PEOPLE],
        }

    for name, found in outputs(network, recovery, oracle_batch()).items():
        np.testing.assert_allclose(found, EXPECTED[name], rtol=0, atol=1e-4, err_msg=name)
    assert sum(array.size for array in named_arrays(nnx.state(network, nnx.Param)).values()) == parameters


def test_padding_reaches_no_loss_and_no_statistic_in_training():
    @jax.jit
    def outcome(networks, batch):
        networks = nnx.clone(networks)
        stages = zip((RecoveryObjective, GroupingObjective), networks, strict=True)
        losses = [stage(None, ()).losses(network, batch, None, None) for stage, network in stages]
        return jax.tree.leaves((losses, nnx.state(networks, nnx.BatchStat)))

    networks = released(RecoveryNetwork, False), released(S3R2Network, False)
    np.testing.assert_equal(*(jax.device_get(outcome(networks, oracle_batch(padding))) for padding in (0, 1)))


def test_the_gnn_is_the_same_head_on_a_linear_embedding():
    network, rng = nnx.eval_shape(lambda: GnnGruNetwork(nnx.Rngs(0))), np.random.default_rng(0)
    fill_by_name(network, {name: rng.normal(0, 0.2, shape).astype("f4") for name, shape in shapes_of(network).items()})

    @jax.jit
    def both(network, windows):
        window = jax.tree.map(lambda array: array[0], windows)
        return network(windows)[0], network.head(network.head.thetas(network.embedding(window.code)), window)

    np.testing.assert_allclose(*both(network, oracle_batch().windows), atol=1e-5)
