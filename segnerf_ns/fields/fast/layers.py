"""Building blocks shared by the 2D and 3D networks. None normalises, so objects in a batch never affect each other."""

import torch.nn.functional as F
from torch import Tensor, nn

Convolution = type[nn.Conv2d] | type[nn.Conv3d]


class Residual(nn.Module):
    def __init__(self, convolution: Convolution, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = convolution(inputs, outputs, 3, stride, padding=1)
        self.conv2 = convolution(outputs, outputs, 3, padding=1)
        self.shortcut = nn.Identity() if stride == 1 else convolution(inputs, outputs, 1, stride)

    def forward(self, features: Tensor) -> Tensor:
        return self.conv2(self.conv1(features).relu_()).add_(self.shortcut(features)).relu_()


class Merge(nn.Module):
    """One step up a U-Net."""

    def __init__(self, convolution: Convolution, coarse: int, fine: int, outputs: int) -> None:
        super().__init__()
        self.from_coarse = convolution(coarse, outputs, 1)
        self.from_fine = nn.Identity() if fine == outputs else convolution(fine, outputs, 1)
        self.mix = convolution(outputs, outputs, 3, padding=1)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        merged = F.interpolate(self.from_coarse(coarse), scale_factor=2) + self.from_fine(fine)
        return self.mix(merged.relu()).add_(merged).relu_()
