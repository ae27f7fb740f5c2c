"""The ImageNet ResNet-34 that every image encoder starts from."""

import torch
from jaxtyping import Float
from safetensors.torch import load_file
from torch import Tensor

from segnerf_ns.hub import download

REPOSITORY = "timm/resnet34.tv_in1k"
MEAN, DEVIATION = 0.45, 0.225


def imagenet_weights(repository: str = REPOSITORY) -> dict[str, Tensor]:
    """Under torchvision's names."""
    return load_file(download(repository, "Try again online, or train with --pipeline.model.pretrained False"))


def normalise(colour: Float[Tensor, "images 3 height width"]) -> Float[Tensor, "images 3 height width"]:
    return ((colour - MEAN) / DEVIATION).contiguous(memory_format=torch.channels_last)
