"""Files -> Scene -> records -> batches. Nothing here imports gadjax or JAX."""
