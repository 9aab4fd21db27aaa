import jax
import numpy as np

from gadjax.models.activity import frame_threads, model
from tests.builders import tiny_model


def test_frames_in_threads_give_the_scores_of_one_program(monkeypatch):
    trained, rng, calls = tiny_model(), np.random.default_rng(0), []
    frames, corners = rng.integers(256, size=(2, 32, 48, 3), dtype=np.uint8), rng.uniform(0, 16, (2, 3, 2))
    boxes = np.concatenate([corners, corners + 15], axis=-1)
    monkeypatch.setattr(
        model, "maps_frame_by_frame", lambda *given: calls.append(1) or frame_threads.maps_frame_by_frame(*given)
    )
    together = trained.score_clip(frames, boxes)
    monkeypatch.setattr(frame_threads, "_LARGE_FRAME_PIXELS", 1)
    apart, reversed_frames = (trained.score_clip(given, boxes) for given in (frames, frames[::-1]))
    assert len(calls) == 2 and not np.allclose(reversed_frames.action, apart.action, atol=1e-4)
    jax.tree.map(lambda one, other: np.testing.assert_allclose(one, other, atol=1e-5), apart, together)
