"""A network as a plain list of arrays, which a compiled function takes without walking or hashing its graph."""

import functools
from dataclasses import dataclass, field
from typing import cast

import jax
from flax import nnx
from jaxtyping import Array


@dataclass(frozen=True)
class _Structure:
    graph: nnx.GraphDef
    variables: jax.tree_util.PyTreeDef

    @functools.cached_property
    def _hash(self) -> int:
        return hash((self.graph, self.variables))

    def __hash__(self) -> int:
        return self._hash


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class FlatNetwork[Module: nnx.Module]:
    arrays: list[Array]
    structure: _Structure = field(metadata={"static": True})

    @classmethod
    def of(cls, network: Module) -> "FlatNetwork[Module]":
        graph, variables = nnx.split(network)
        arrays, tree = jax.tree.flatten(variables)
        return cls(arrays, _Structure(graph, tree))

    def merged(self) -> Module:
        return cast(Module, nnx.merge(self.structure.graph, jax.tree.unflatten(self.structure.variables, self.arrays)))
