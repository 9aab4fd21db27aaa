"""This asks JAX where it runs."""

from sides.workload import Device, Platform


def jax_device(wanted: Platform | None = None) -> Device:
    """JAX falls back to the CPU with only a warning, so this raises where that isn't the platform wanted."""
    import jax

    device = jax.devices()[0]
    if wanted not in (None, device.platform):
        raise RuntimeError(f"JAX runs on a {device.platform.upper()} here, and not on a {wanted.upper()}.")
    return Device(device.platform, device.device_kind, f"jax {jax.__version__}")


def automatic_precision_here() -> str:
    from gadjax.ops.precision import automatic_precision, target_platform

    return automatic_precision(target_platform())
