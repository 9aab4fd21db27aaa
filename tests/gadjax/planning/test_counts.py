import dataclasses

import jax
import pytest

from gadjax.config.settings import TrainSettings
from gadjax.planning.cards import CARDS
from gadjax.planning.counts import Counts, count_module
from gadjax.planning.known_data import known_epoch_size
from gadjax.planning.memory import Footprint, largest_micro_batch, most_examples
from tests.builders import settings_for

CARD = dataclasses.replace(CARDS["h100"], cache_bytes=100, memory_bytes=4000)

PRODUCTS = """HloModule products

%inner (a: f32[4,8], b: f32[8,2]) -> f32[4,2] {
  %a = f32[4,8]{1,0} parameter(0)
  %b = f32[8,2]{1,0} parameter(1)
  ROOT %dot = f32[4,2]{1,0} dot(%a, %b), lhs_contracting_dims={1}, rhs_contracting_dims={0}
}

ENTRY %main (x: f32[4,8], y: f32[8,2], maps: bf16[1,4,4,2], filters: bf16[3,1,1,2]) -> f32[4,2] {
  %x = f32[4,8]{1,0} parameter(0)
  %y = f32[8,2]{1,0} parameter(1)
  %maps = bf16[1,4,4,2]{3,2,1,0} parameter(2)
  %filters = bf16[3,1,1,2]{3,2,1,0} parameter(3)
  %conv = (bf16[1,2,2,3]{3,2,1,0}, u8[999]{0}) custom-call(%maps, %filters), LABELS"__cudnn$convForward"
  %out = bf16[1,2,2,3]{3,2,1,0} get-tuple-element(%conv), index=0
  %of_maps = (bf16[1,4,4,2]{3,2,1,0}, u8[0]{0}) custom-call(%out, %filters), LABELS"__cudnn$convBackwardInput"
  %of_filters = (bf16[3,1,1,2]{3,2,1,0}, u8[0]{0}) custom-call(%maps, %out), LABELS"__cudnn$convBackwardFilter"
  %gemm = (f32[8,8]{1,0}, s8[99]{0}) custom-call(%x, %x), custom_call_target="__cublas$gemm", CONFIG
  ROOT %fusion = f32[4,2]{1,0} fusion(%x, %y), kind=kCustom, calls=%inner
}
""".replace("LABELS", "dim_labels=b01f_o01i->b01f, custom_call_target=").replace(
    "CONFIG", 'backend_config={"dot_dimension_numbers":{"lhs_contracting_dimensions":["0"]}}'
)

FUSED_CONVOLUTIONS = """HloModule convolutions

%three (maps: bf16[1,4,4,2], filters: bf16[3,1,1,2]) -> bf16[3,1,1,2] {
  %maps = bf16[1,4,4,2]{3,2,1,0} parameter(0)
  %filters = bf16[3,1,1,2]{3,2,1,0} parameter(1)
  %out = bf16[1,2,2,3] convolution(%maps, %filters), window={size=1x1 stride=2x2}, dim_labels=b01f_o01i->b01f
  %of_maps = bf16[1,4,4,2] convolution(%out, %filters), window={size=1x1 lhs_dilate=2x2}, dim_labels=b01f_i01o->b01f
  ROOT %last = bf16[3,1,1,2] convolution(%maps, %out), window={size=2x2 rhs_dilate=2x2}, dim_labels=f01b_i01o->f01b
}

ENTRY %main (x: bf16[1,4,4,2], y: bf16[3,1,1,2]) -> bf16[3,1,1,2] {
  %x = bf16[1,4,4,2]{3,2,1,0} parameter(0)
  %y = bf16[3,1,1,2]{3,2,1,0} parameter(1)
  ROOT %fusion = bf16[3,1,1,2]{3,2,1,0} fusion(%x, %y), kind=kCustom, calls=%three
}
"""

LOOP = """HloModule loop

%pick (table: f32[1000]) -> f32[50] {
  %table = f32[1000]{0} parameter(0)
  ROOT %part = f32[50]{0} slice(%table), slice={[0:50]}
}

%body (carry: f32[1000]) -> f32[1000] {
  %carry = f32[1000]{0} parameter(0)
  %picked = f32[50]{0} fusion(%carry), kind=kLoop, calls=%pick
  %start = f32[50]{0} all-reduce-start(%picked), to_apply=%sum
  ROOT %done = f32[50]{0} all-reduce-done(%start)
}

ENTRY %main (x: f32[1000]) -> f32[1000] {
  %x = f32[1000]{0} parameter(0)
  %known = f32[1000]{0} while(%x), condition=%more, body=%body, backend_config={"known_trip_count":{"n":"5"}}
  ROOT %unknown = f32[1000]{0} while(%known), condition=%more, body=%body
}
"""


def test_products_are_counted_by_their_type_and_scratch_space_is_no_traffic():
    convolution, gemm, fusion = 64 + 12 + 24, 128 + 256, 128 + 64 + 32
    assert count_module(PRODUCTS, CARD) == Counts(
        kernels=5,
        bytes_moved=3 * convolution + gemm + fusion,
        bytes_beyond_cache=gemm + fusion - 200,
        bfloat16_flop=3 * 2 * 4 * 6,
        float32_flop=2 * 8 * 8 * 4 + 2 * 4 * 2 * 8,
    )


def test_convolutions_in_a_fusion_have_the_arithmetic_of_the_librarys_calls():
    assert count_module(FUSED_CONVOLUTIONS, CARD).bfloat16_flop == count_module(PRODUCTS, CARD).bfloat16_flop


def test_a_loop_counts_for_each_known_trip_and_the_bound_trusts_no_partial_read():
    assert count_module(LOOP, CARD) == Counts(1, 1, bytes_moved=4200, bytes_beyond_cache=100).times(6)


def test_the_bound_is_the_slower_of_traffic_and_arithmetic():
    card = CARDS["a100"]
    assert card.float32_flops == pytest.approx(19.5e12, rel=0.01)
    counts = Counts(bytes_beyond_cache=card.bytes_per_second, bfloat16_flop=int(card.bfloat16_flops / 2))
    assert counts.least_seconds(card) == pytest.approx(1)
    assert counts._replace(float32_flop=int(card.float32_flops)).least_seconds(card) == pytest.approx(1.5)


def test_the_largest_micro_batch_is_that_whose_share_fits_a_device():
    footprint = Footprint(state=500, batches=300, totals=200, differentiating=1600, updating=100, scoring=900)
    assert footprint.peak == 2600 and most_examples(footprint, 4, CARD) == 5
    assert most_examples(dataclasses.replace(footprint, state=2450), 400, CARD) == 0
    train, devices = TrainSettings(batch_size=16), jax.devices()
    assert [largest_micro_batch(train, devices[:1], most) for most in (0, 5, 99)] == [None, 5, 16]
    assert largest_micro_batch(train, devices[:4], 4) == 16


def test_only_the_whole_of_cafe_has_a_known_size():
    assert known_epoch_size(settings_for("cafe")) == 5146
    assert known_epoch_size(settings_for("cafe", {"data.train_on_validation": True, "data.split": "place"})) == 8132
    assert not any(known_epoch_size(settings_for(name)) for name in ("demo", "panda"))
    assert known_epoch_size(settings_for("cafe", {"data.fold": 0})) is None
