"""The default detector: DETR in Flax, and the choice between it and any other."""
