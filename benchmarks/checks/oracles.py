"""These hold the models to the released programs' numbers, as the tests do on a CPU.

They set no precision for matrix products, so they fail if float32 is quietly computed as TF32.
"""

import tempfile
from pathlib import Path

from tests.gadjax.detection import oracle as detr_oracle
from tests.gadjax.models.activity import oracle as activity_oracle
from tests.gadjax.models.group_transformer import oracle as crowd_oracle
from tests.margins import Margin
from tests.oracles.detr.recipe import write_model


def activity_model(precision: str) -> dict[str, Margin]:
    with tempfile.TemporaryDirectory() as folder:
        model = activity_oracle.load_model(activity_oracle.released_tensors(), Path(folder), precision)
    return {
        f"{run.__name__} {name}": margin
        for run in (activity_oracle.inference, activity_oracle.training)
        for name, margin in activity_oracle.margins(run(model), precision).items()
    }


def detector() -> dict[str, Margin]:
    with tempfile.TemporaryDirectory() as folder:
        return detr_oracle.margins(detr_oracle.detector(write_model(Path(folder))))


def group_transformer() -> dict[str, Margin]:
    """It has no bfloat16 form."""
    network = crowd_oracle.load_network()
    return crowd_oracle.margins(crowd_oracle.inference(network) | crowd_oracle.training(network))
