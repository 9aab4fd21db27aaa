"""Image backbones and their pretrained weights."""
