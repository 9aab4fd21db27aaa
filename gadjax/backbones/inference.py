"""A network whose weights stay as they are needn't round and transform its kernels anew for each image."""

import operator

from flax import nnx

from gadjax.backbones.resnet import ConvNorm
from gadjax.ops.convolution import prepared_for_cpu
from gadjax.ops.flat_network import FlatNetwork
from gadjax.ops.precision import target_platform


def for_inference[Network: nnx.Module](network: Network) -> Network:
    """The copy gives the same results, sooner on a CPU. It is not for training or saving."""
    if target_platform() != "cpu":
        return network
    copy = nnx.clone(network)
    for _, layer in nnx.iter_modules(copy):
        if isinstance(layer, ConvNorm):
            layer.kernel = nnx.Param(prepared_for_cpu(layer.kernel[...], layer.stride, layer.dtype))
    return copy


class ReadyNetwork[Network: nnx.Module]:
    """It keeps what `for_inference` made of a network, for as long as that has the same layers and arrays."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._prepare()

    def current(self) -> FlatNetwork[Network]:
        contents = self._contents()
        if len(contents) != len(self._prepared_from) or any(
            map(operator.is_not, contents, self._prepared_from, strict=True)
        ):
            self._prepare()
        return self._prepared

    def _prepare(self) -> None:
        nodes = [node for _, node in nnx.iter_graph(self._network)]
        self._layers = [node for node in nodes if isinstance(node, nnx.Module)]
        self._variables = [node for node in nodes if isinstance(node, nnx.Variable)]
        self._prepared = FlatNetwork.of(for_inference(self._network))
        self._prepared_from = self._contents()

    def _contents(self) -> list[object]:
        """Listing them is far quicker than walking the graph."""
        attributes = [value for layer in self._layers for value in vars(layer).values()]
        return attributes + [variable.get_raw_value() for variable in self._variables]
