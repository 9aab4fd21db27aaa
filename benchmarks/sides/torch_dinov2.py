"""This is transformers' DINOv2, with PyTorch's fused attention."""

from torch import Tensor, nn
from transformers import Dinov2Config, Dinov2Model

from gadjax.config.vit import VITS

_PATCH_SIZE = 14


class Dinov2Trunk(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        sizes = VITS[name]
        config = Dinov2Config(
            hidden_size=sizes.width,
            num_hidden_layers=sizes.layers,
            num_attention_heads=sizes.heads,
            image_size=sizes.grid * _PATCH_SIZE,
            attn_implementation="sdpa",
        )
        self.model = Dinov2Model(config)

    def forward(self, frames: Tensor) -> Tensor:
        return self.model(frames).last_hidden_state
