"""95% bootstrap intervals. What is close in time is alike, so whole videos are drawn where there are enough."""

import numpy as np
from jaxtyping import Float, Int

from data_pipelines.datasets.frame_labels import labelled_times
from data_pipelines.scene import Scene
from gadjax.evaluation.benchmarks import Benchmark, Results
from gadjax.evaluation.metrics import half, instants
from gadjax.evaluation.metrics.scores import Metrics

_RESAMPLES, _FEWEST_VIDEOS = 400, 4
_CENTRAL_95_PERCENT = (0.025, 0.975)
_SHORTEST_STRETCH_SECONDS, _MOST_STRETCHES, _FEWEST_STRETCHES = 60, 10, 4


def intervals(benchmark: Benchmark, results: Results) -> Metrics:
    """With few videos, clips are drawn instead, or for scores at instants long stretches of time."""
    videos, video_of_clip = np.unique([clip.video for clip in results.clips], return_inverse=True)
    if len(videos) >= _FEWEST_VIDEOS:
        weights, drawn = _times_drawn(len(videos))[:, video_of_clip], f"{len(videos)} videos"
    elif benchmark.at_instants:
        return _of_stretches(results)
    elif len(results.clips) > 1:
        weights, drawn = _times_drawn(len(results.clips)), f"{len(results.clips)} clips"
    else:
        return {}
    of_half = {} if benchmark.at_instants else half.resampled(results.pairs, weights)
    return _bounds(benchmark.resample(results, weights) | of_half, drawn)


def _of_stretches(results: Results) -> Metrics:
    both = zip(results.clips, results.instant_counts, strict=True)
    totals = [part.sum(0) for clip, counts in both for part in np.array_split(counts, _stretches_in(clip)) if len(part)]
    if len(totals) < _FEWEST_STRETCHES:
        return {}
    return _bounds(instants.resampled(_times_drawn(len(totals)) @ np.array(totals)), f"{len(totals)} stretches")


def _stretches_in(clip: Scene) -> int:
    if clip.fps is None or not len(times := labelled_times(clip)):
        return 1
    return int(np.clip(np.ptp(clip.seconds[times]) // _SHORTEST_STRETCH_SECONDS, 1, _MOST_STRETCHES))


def _times_drawn(count: int) -> Int[np.ndarray, "resamples count"]:
    return np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)


def _bounds(samples: dict[str, Float[np.ndarray, " resamples"]], drawn: str) -> Metrics:
    return {key: np.quantile(values, _CENTRAL_95_PERCENT).tolist() for key, values in samples.items()} | {
        "drawn": drawn
    }
