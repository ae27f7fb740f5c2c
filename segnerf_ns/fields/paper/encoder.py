"""The image encoder E."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock, ResNet

from segnerf_ns.fields.resnet import imagenet_weights, normalise

CHANNELS = 64 + 64 + 128 + 256


class Encoder(nn.Module):
    """ResNet-34's stem and first three layers, each brought to half the image's size."""

    def __init__(self, blocks: Sequence[int]) -> None:
        super().__init__()
        self.resnet = ResNet(BasicBlock, [*blocks, 1])
        del self.resnet.layer4, self.resnet.fc

    def load_pretrained(self) -> None:
        self.resnet.load_state_dict(imagenet_weights(), strict=False)

    def forward(self, colour: Float[Tensor, "images 3 height width"]) -> Float[Tensor, "images rows columns channels"]:
        net = self.resnet
        stem = net.relu(net.bn1(net.conv1(normalise(colour))))
        levels, features = [stem], net.maxpool(stem)
        for layer in (net.layer1, net.layer2, net.layer3):
            features = layer(features)
            levels.append(F.interpolate(features, stem.shape[2:], mode="bilinear", align_corners=True))
        return torch.cat(levels, dim=1).movedim(1, -1)
