"""These are ResNet trunks with torchvision's layers and initialisation, for machines that have only PyTorch."""

from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from sides.workload import Workload

_WIDTHS = (64, 128, 256, 512)
_EXPANSION = 4


def _conv_norm(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out", nonlinearity="relu")
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        self.outputs = width * _EXPANSION if bottleneck else width
        if bottleneck:
            layers = [(inputs, width, 1), (width, width, 3, stride), (width, self.outputs, 1)]
        else:
            layers = [(inputs, width, 3, stride), (width, width, 3)]
        self.branch = nn.Sequential(_conv_norm(*layers[0]))
        for layer in layers[1:]:
            self.branch.extend([nn.ReLU(inplace=True), _conv_norm(*layer)])
        keeps_shape = stride == 1 and inputs == self.outputs
        self.shortcut = nn.Identity() if keeps_shape else _conv_norm(inputs, self.outputs, 1, stride)

    def forward(self, maps: Tensor) -> Tensor:
        # In place, as torchvision works, so that the baseline moves no more memory than it does.
        return self.branch(maps).add_(self.shortcut(maps)).relu_()


def _trunk(blocks: tuple[int, ...], bottleneck: bool) -> nn.Sequential:
    channels = _WIDTHS[0]
    trunk = nn.Sequential(_conv_norm(3, channels, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, padding=1))
    for stage, (width, count) in enumerate(zip(_WIDTHS, blocks, strict=True)):
        for number in range(count):
            trunk.append(block := _Block(channels, width, 2 if stage and not number else 1, bottleneck))
            channels = block.outputs
    return trunk


def trunk_for(load: Workload) -> nn.Module:
    """It is DINOv2 if that is asked for, ResNet-50 for crops, and otherwise ResNet-18."""
    if load.dinov2:
        from sides.torch_dinov2 import Dinov2Trunk

        return Dinov2Trunk(load.dinov2)
    return _trunk((3, 4, 6, 3), bottleneck=True) if load.job == "crops" else _trunk((2, 2, 2, 2), bottleneck=False)


def fold_batch_norms(trunk: nn.Module) -> None:
    for pair in list(trunk.modules()):
        if isinstance(pair, nn.Sequential) and isinstance(pair[-1], nn.BatchNorm2d):
            pair[0], pair[1] = fuse_conv_bn_eval(*pair), nn.Identity()
