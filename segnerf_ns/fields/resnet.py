"""The ImageNet ResNet-34 that every image encoder starts from."""

from pathlib import Path

import torch
from jaxtyping import Float
from safetensors.torch import load_file
from torch import Tensor

from segnerf_ns.errors import InputError

REPOSITORY = "timm/resnet34.tv_in1k"
MEAN, DEVIATION = 0.45, 0.225


def imagenet_weights(repository: str = REPOSITORY) -> dict[str, Tensor]:
    """Under torchvision's names."""
    from huggingface_hub import hf_hub_download  # slow to import, and needed only when training starts

    try:
        return load_file(Path(hf_hub_download(repository, "model.safetensors")))
    except Exception as error:
        raise InputError(
            f"cannot download {repository} from huggingface.co ({type(error).__name__}). "
            "Try again online, or train with --pipeline.model.pretrained False"
        ) from error


def normalise(colour: Float[Tensor, "images 3 height width"]) -> Float[Tensor, "images 3 height width"]:
    return ((colour - MEAN) / DEVIATION).contiguous(memory_format=torch.channels_last)
