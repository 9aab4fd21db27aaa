"""What ends a run early, other than bad input."""


class DivergedError(FloatingPointError):
    def __init__(self, subject: str, step: int, checkpoint: int | None) -> None:
        kept = "No checkpoint was saved yet" if checkpoint is None else f"The checkpoint of step {checkpoint} is kept"
        super().__init__(
            f"{subject} not finite at step {step}, so training stopped. {kept}. "
            "A lower train.learning_rate, or model.precision=float32, may help."
        )


class Terminated(Exception):
    def __init__(self, step: int) -> None:
        super().__init__(f"Saved step {step} and stopped, as SIGTERM asked. The same command goes on from there.")
