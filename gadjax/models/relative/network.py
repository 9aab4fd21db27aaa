"""Each pair is described from its moments, and then judged by message passing with the pairs around it."""

import operator
from collections.abc import Callable
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int, Key

from gadjax.config.relative import RelativeModelSettings
from gadjax.models.relative.activities import MotionNetwork
from gadjax.models.relative.cues import cue_features
from gadjax.models.relative.features import CUE_FEATURES, MOMENT_FEATURES, SUMMARY_FEATURES, summary_column
from gadjax.models.relative.moments import moment_features, squashed
from gadjax.models.relative.pooling import Focus, over_moments
from gadjax.ops.arrays import Tensor
from gadjax.ops.dropout import dropout
from gadjax.ops.precision import true_float32

_LEARNED_MESSAGE_WIDTH = 8
_MESSAGE_WIDTH = 2 + _LEARNED_MESSAGE_WIDTH  # two powers of the edge's probability come first
_CLOSURE_WIDTH, _CLOSURE_GAIN = 5, 2
_SIDE_WIDTH = 8
_FEATURE_CENTRE = 0.5  # most features are magnitudes, so this brings their means near 0
_INITIAL_LOGIT = -2  # most neighbours are not together


class Evidence(NamedTuple):
    """Evidence is what the network knows of each edge by itself."""

    states: Float[Tensor, "E MOMENTS 2 STATE_FEATURES"]
    period: Float[Tensor, " E"]
    closeness: Float[Tensor, "E MOMENTS"]
    summary: Float[Tensor, "E SUMMARY_FEATURES"]


class Links(NamedTuple):
    """Links say which edges pass messages to each other."""

    ends: Int[Tensor, "E 2"]
    """The two people, numbered below 2E."""
    real: Bool[Tensor, " E"]
    triangles: Int[Tensor, "E TRIANGLES 2"]
    """The other two edges of each triangle."""
    real_triangles: Bool[Tensor, "E TRIANGLES"]


def _added(inputs: int, width: int, rngs: nnx.Rngs) -> nnx.Linear:
    """A layer that only models with time have starts at 0, so weights from before it keep their results."""
    return nnx.Linear(inputs, width, use_bias=False, kernel_init=nnx.initializers.zeros, rngs=rngs)


class Shapes(nnx.Module):
    """A triangle's other two edges tell where its third person stands, such as between the pair."""

    def __init__(self, width: int, rngs: nnx.Rngs) -> None:
        self.side = nnx.Linear(width, _SIDE_WIDTH, rngs=rngs)
        self.output = _added(2 * _SIDE_WIDTH, width, rngs)

    def __call__(self, state: Float[Array, "E D"], links: Links) -> Float[Array, "E D"]:
        sides = jax.nn.sigmoid(self.side(state))[links.triangles] * links.real_triangles[..., None, None]
        first, second = jnp.unstack(sides, axis=2)
        return self.output(squashed(jnp.concatenate([(first * second).sum(1), jnp.abs(first - second).sum(1)], axis=1)))


class Context(nnx.Module):
    """One round of message passing tells an edge of its two people's other edges, and of their common companions."""

    def __init__(self, width: int, has_time: bool, rngs: nnx.Rngs) -> None:
        self.message = nnx.Linear(width, _LEARNED_MESSAGE_WIDTH, rngs=rngs)
        self.hidden = nnx.Linear(width + 2 * _MESSAGE_WIDTH + _CLOSURE_WIDTH, width, rngs=rngs)
        self.output = nnx.Linear(width, width, kernel_init=nnx.initializers.zeros, rngs=rngs)
        self.shapes = Shapes(width, rngs) if has_time else None

    def __call__(self, state: Float[Array, "E D"], logits: Float[Array, " E"], links: Links) -> Float[Array, "E D"]:
        probability = jax.nn.sigmoid(logits) * links.real
        # Summed, the probability counts a person's likely companions, and its fourth power only the sure ones.
        sent = jnp.column_stack([probability, probability**4, probability[:, None] * jnp.tanh(self.message(state))])
        per_person = jax.ops.segment_sum(jnp.repeat(sent, 2, axis=0), links.ends.ravel(), 2 * len(sent))
        # An edge doesn't receive its own message.
        one, two = (squashed(per_person[person] - sent) for person in links.ends.T)
        closure = _CLOSURE_GAIN * _triangle_closure(probability, links)
        inputs = jnp.concatenate([state, one + two, jnp.abs(one - two), closure], axis=1)
        hidden = self.hidden(inputs) if self.shapes is None else self.hidden(inputs) + self.shapes(state, links)
        return state + self.output(jax.nn.relu(hidden))


def _triangle_closure(probability: Float[Array, " E"], links: Links) -> Float[Array, "E CLOSURE_WIDTH"]:
    """A third person who is with both of a pair speaks for it, and one who is with only one speaks against it."""
    first, second = (probability[side] * links.real_triangles for side in jnp.unstack(links.triangles, axis=-1))
    with_both, with_one = first * second, jnp.abs(first - second)
    return jnp.column_stack(
        [with_both.max(1), squashed(with_both.sum(1)), with_one.max(1), squashed(with_one.sum(1)), probability]
    )


class TimeLayers(nnx.Module):
    """These layers read the cues, and single out the moments close to the instant that is judged."""

    def __init__(self, width: int, rngs: nnx.Rngs) -> None:
        self.cues = _added(len(CUE_FEATURES), width, rngs)
        self.focus = Focus(width // 2, rngs)
        self.pair = _added(width, width, rngs)


class PairNetwork(nnx.Module):
    """The attributes' names are those of the stored weights."""

    def __init__(self, settings: RelativeModelSettings, rngs: nnx.Rngs) -> None:
        width, self.rate = settings.width, settings.dropout
        self.moment = nnx.Linear(len(MOMENT_FEATURES), width, rngs=rngs)
        self.setting = nnx.Linear(len(SUMMARY_FEATURES), width, use_bias=False, rngs=rngs)
        self.moment2 = nnx.Linear(width, width // 2, rngs=rngs)
        self.pair = nnx.Linear(width + len(SUMMARY_FEATURES), width, rngs=rngs)
        self.contexts = nnx.List(Context(width, settings.has_time, rngs) for _ in range(settings.rounds))
        self.head = nnx.Linear(width, 1, bias_init=nnx.initializers.constant(_INITIAL_LOGIT), rngs=rngs)
        self.timing = TimeLayers(width, rngs) if settings.has_time else None

    def describe(
        self,
        features: Float[Array, "C MOMENTS E"],
        evidence: Evidence,
        key: Key[Array, ""] | None = None,
    ) -> Float[Array, "E D"]:
        """An MLP reads each moment beside the summary, and its outputs are pooled into the edge's state."""
        centred_summary = jnp.asarray(evidence.summary) - _FEATURE_CENTRE
        readers = [self.moment] if self.timing is None else [self.moment, self.timing.cues]
        kernel = jnp.concatenate([layer.kernel[...] for layer in readers])
        bias = cast(nnx.Param, self.moment.bias)[...]
        hidden = jnp.tensordot(features, kernel, (0, 0)) + (bias + self.setting(centred_summary))
        hidden = jax.nn.relu(self.moment2(jax.nn.relu(hidden)))
        mean, largest = over_moments(jnp.add, hidden) / len(hidden), over_moments(jnp.maximum, hidden)
        pooled = jnp.concatenate([mean, largest, centred_summary], axis=1)
        state = self.pair(dropout(pooled, self.rate, key))
        if self.timing is not None:
            state += self.timing.pair(self.timing.focus(hidden, evidence.closeness))
        return jax.nn.relu(state)

    def judge(self, state: Float[Array, "E D"], links: Links) -> Float[Array, "rounds+1 E"]:
        """The result is the logit that each pair is together, before message passing and after each round of it."""
        logits = [self.head(state)[:, 0]]
        for context in self.contexts:
            state = context(state, logits[-1], links)
            logits.append(self.head(state)[:, 0])
        return jnp.stack(logits)


class Ensemble(nnx.Module):
    """M networks learn side by side from different starts. With few labels, their mean is steadier than one."""

    def __init__(self, settings: RelativeModelSettings, key: Key[Array, ""]) -> None:
        def build(member_key: Key[Array, ""]) -> PairNetwork:
            return PairNetwork(settings, nnx.Rngs(member_key))

        self.count, self.has_time = settings.members, settings.has_time
        self.members = nnx.vmap(build)(jax.random.split(key, self.count))
        self.motion = MotionNetwork(nnx.Rngs(key)) if settings.activities else None

    @true_float32
    def describe(self, evidence: Evidence, key: Key[Array, ""] | None = None) -> Float[Array, "M E D"]:
        on_ground = evidence.summary[:, summary_column("on_ground")]
        features = moment_features(evidence.states, evidence.period, on_ground) - _FEATURE_CENTRE
        if self.has_time:
            features = jnp.concatenate([features, cue_features(evidence.states, evidence.period, evidence.closeness)])
        keys = None if key is None else jax.random.split(key, self.count)
        return self._each(lambda member, member_key: member.describe(features, evidence, member_key), keys)

    @true_float32
    def judge(self, states: Float[Array, "M E D"], links: Links) -> Float[Array, "M rounds+1 E"]:
        return self._each(lambda member, state: member.judge(state, links), states)

    def _each[Input](self, function: Callable[[PairNetwork, Input], Array], inputs: Input) -> Array:
        """The function is called with each member in turn, and with that member's slice of the inputs."""
        structure, variables = nnx.split(self.members)

        def call(member: tuple[nnx.State, Input]) -> Array:
            own_variables, own_input = member
            return function(nnx.merge(structure, own_variables), own_input)

        # A loop that XLA keeps would copy all that the gradient needs.
        parts = (jax.tree.map(operator.itemgetter(number), (variables, inputs)) for number in range(self.count))
        return jnp.stack([call(part) for part in parts])
