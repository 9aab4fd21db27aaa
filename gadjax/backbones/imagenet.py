"""ImageNet weights in torchvision's layout, from huggingface.co or a local file."""

from data_pipelines.errors import InputError
from gadjax.backbones.pretrained import PRETRAINED, weights_file
from gadjax.backbones.resnet import ARCHITECTURES, ResNet
from gadjax.storage.tensor_files import read_tensors
from gadjax.storage.torch_layout import LEAF_NAMES, VariablePath, fill_from_torch


def torchvision_key(path: VariablePath) -> str:
    """("stages", 1, 0, "conv2", "norm", "mean") is "layer2.0.bn2.running_mean"."""
    block = ""
    if path[0] == "stages":
        block, path = f"layer{int(path[1]) + 1}.{path[2]}.", path[3:]
    layer, is_norm = str(path[0]), path[1] == "norm"
    if layer == "downsample":
        layer += ".1" if is_norm else ".0"
    elif is_norm:
        layer = layer.replace("conv", "bn")
    return f"{block}{layer}.{LEAF_NAMES[str(path[-1])]}"


def load_imagenet(backbone: ResNet, name: str, weights: str) -> None:
    """`weights` is `imagenet` for the download, or a file."""
    if not (repository := ARCHITECTURES[name].repository or "") and weights == PRETRAINED:
        raise InputError(f"The {name} backbone has no ImageNet weights. Pass --config.model.weights=random.")
    path = weights_file(weights, repository)
    trunk = {key: tensor for key, tensor in read_tensors(path).items() if not key.startswith("fc.")}
    fill_from_torch(backbone, trunk, torchvision_key, path)
