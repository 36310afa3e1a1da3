"""The layers that several networks are built from."""

import torch
from torch import Tensor, nn


def conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    """A 3x3 convolution, normalised and rectified."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def stem(inputs: int, outputs: int) -> nn.Sequential:
    """Halve the resolution at once: few channels at full size cost much and say little."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 4, stride=2, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
        conv(outputs, outputs),
    )


def halve(inputs: int, outputs: int) -> nn.Sequential:
    """Two convolutions that halve the resolution."""
    return nn.Sequential(conv(inputs, outputs, stride=2), conv(outputs, outputs))


def windows(hu: Tensor) -> list[Tensor]:
    """A lung window, and one that parts soft tissue from fat and calcium."""
    # Scaled first: the ONNX exporter confuses two clamps of one tensor.
    return [((hu + 500) / 400).clamp(-1.5, 2.0), (hu / 300).clamp(-2 / 3, 8 / 3)]


def channels(planes: list[Tensor]) -> Tensor:
    """Join (N, C, H, W) tensors by channel, laid out as the convolutions want them."""
    return torch.cat(planes, dim=1).contiguous(memory_format=torch.channels_last)
