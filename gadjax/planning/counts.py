"""What a compiled GPU program does, counted from its text, and the least time that a card needs for that."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gadjax.planning.cards import Card
from gadjax.planning.hlo import ArrayType, Computation, HloModule, Instruction, parse_module

_KERNELS = ("fusion", "custom-call", "copy")
_COLLECTIVES = ("all-reduce", "all-gather", "reduce-scatter", "all-to-all", "collective-permute")
_CONTROL = ("while", "call", "conditional", "async-start")
_BODIES = ("body", "calls", "to_apply", "branch_computations", "true_computation", "false_computation")
_PARTIAL_READS = {"slice", "dynamic-slice", "gather"}
_PARTIAL_WRITES = {"dynamic-update-slice", "scatter"}


class Counts(NamedTuple):
    """They are for one device. A loop counts once for each trip, or once where the trips aren't known."""

    kernels: int = 0
    collectives: int = 0
    bytes_moved: int = 0
    """Each kernel's operands and results, whole and once."""
    bytes_beyond_cache: int = 0
    """What must pass to or from the memory, even if each kernel finds the cache full of its own arrays."""
    bfloat16_flop: int = 0
    """This and the next are the arithmetic of matrix products and convolutions."""
    float32_flop: int = 0

    def times(self, repeats: int) -> "Counts":
        return Counts._make(repeats * count for count in self)

    def least_seconds(self, card: Card) -> float:
        """It leaves out launches, collectives and the host, and lets arithmetic and traffic overlap fully."""
        arithmetic = self.bfloat16_flop / card.bfloat16_flops + self.float32_flop / card.float32_flops
        return max(arithmetic, self.bytes_beyond_cache / card.bytes_per_second)


def total(parts: Iterable[Counts]) -> Counts:
    return Counts._make(map(sum, zip(Counts(), *parts, strict=True)))


def count_module(text: str, card: Card) -> Counts:
    module = parse_module(text)
    return total(_count_computation(module, module.entry, card))


def _count_computation(module: HloModule, name: str, card: Card) -> Iterator[Counts]:
    computation = module.computations[name]
    for instruction in computation.values():
        if instruction.operation in _KERNELS:
            yield _count_kernel(module, computation, instruction, card)
        elif instruction.operation.removesuffix("-start") in _COLLECTIVES:
            yield Counts(collectives=1)
        elif instruction.operation in _CONTROL:
            (trips,) = instruction.numbers("known_trip_count") or [1]
            for body in instruction.called(*_BODIES):
                yield total(_count_computation(module, body, card)).times(trips)


def _count_kernel(module: HloModule, computation: Computation, kernel: Instruction, card: Card) -> Counts:
    read = sum(array.bytes for name in set(kernel.operands) for array in _arrays(computation[name]))
    written = sum(array.bytes for array in _arrays(kernel))
    inside = list(_with_fused(module, computation, kernel))
    operations = {instruction.operation for _, instruction in inside}
    surely_moved = 0 if operations & _PARTIAL_WRITES else written if operations & _PARTIAL_READS else read + written
    traffic = Counts(kernels=1, bytes_moved=read + written, bytes_beyond_cache=max(surely_moved - card.cache_bytes, 0))
    return total([traffic, *(_count_product(*one) for one in inside)])


def _arrays(instruction: Instruction) -> tuple[ArrayType, ...]:
    """A library's call returns its scratch space last, which is no result."""
    *results, last = instruction.results or [ArrayType("u8", (0,))]
    has_scratch = instruction.operation == "custom-call" and results and last.element in ("u8", "s8")
    return tuple(results) if has_scratch else instruction.results


def _with_fused(
    module: HloModule, computation: Computation, instruction: Instruction
) -> Iterator[tuple[Computation, Instruction]]:
    yield computation, instruction
    for name in instruction.called("calls"):
        for inner in module.computations[name].values():
            yield from _with_fused(module, module.computations[name], inner)


def _count_product(computation: Computation, instruction: Instruction) -> Counts:
    call = re.search(r'custom_call_target="(__cublas|__cudnn\$conv)(.*?)"', instruction.attributes)
    if instruction.operation not in ("dot", "convolution") and not call:
        return Counts()
    first, second = (computation[name].results[0] for name in instruction.operands[:2])
    result = instruction.results[0]
    if instruction.operation == "convolution":
        terms = _terms_of_convolution(instruction, second)
    elif call and call[1] != "__cublas":
        outputs, filters = {"BackwardInput": (first, second), "BackwardFilter": (second, result)}.get(
            call[2], (result, second)
        )
        output_axes = re.findall(r"dim_labels=\w+->(\w+)", instruction.attributes)[0]
        terms = outputs.size // outputs.shape[output_axes.index("f")] * filters.size
    else:
        summed_axes = instruction.numbers("lhs_contracting_dim(?:ension)?s")
        terms = result.size * math.prod(first.shape[axis] for axis in summed_axes)
    return Counts(float32_flop=2 * terms) if first.element == "f32" else Counts(bfloat16_flop=2 * terms)


def _terms_of_convolution(convolution: Instruction, filters: ArrayType) -> int:
    """A strided convolution's gradient spreads its input out with zeros, and those are never multiplied."""
    filter_axes = re.findall(r"dim_labels=\w+_(\w+)->", convolution.attributes)[0]
    terms = convolution.results[0].size * filters.size // filters.shape[filter_axes.index("o")]
    spread = re.search(r"lhs_dilate=([\dx]+)", convolution.attributes)
    return terms // math.prod(map(int, spread[1].split("x"))) if spread else terms
