"""A mixture of experts under a convolutional gate, as MIXCAPS uses for lungs and for brains."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from spicule.methods.batches import Rows
from spicule.training.loop import Batch, Phase, warm_cosine

Loss = Callable[[Tensor, Tensor], Tensor]


def halvings(*channels: int) -> list[nn.Module]:
    """4x4 convolutions that each halve the resolution, with ReLUs between them and no bias."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(channels):
        layer = nn.Conv2d(inputs, outputs, 4, stride=2, padding=1, bias=False)
        nn.init.kaiming_normal_(layer.weight)
        layers += [layer, nn.ReLU(inplace=True)]
    return layers[:-1]


class Choice(nn.Module):
    """Dense layers to a softmax."""

    def __init__(self, *sizes: int) -> None:
        super().__init__()
        layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())]
        self.layers = nn.Sequential(nn.Flatten(), *layers[:-1])

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.layers(features)
        return logits.float().softmax(dim=1)


class Mixture(nn.Module):
    """Blends its experts' outputs (N, classes). The gate sees the first input, the image.

    A lone expert needs no gate.
    """

    def __init__(self, experts: Sequence[nn.Module], gate: Callable[[], nn.Module]) -> None:
        super().__init__()
        self.experts = nn.ModuleList(experts)
        self.gate = gate() if len(experts) > 1 else None

    def opinions(self, *inputs: Tensor | Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The gate's weights (N, experts), and the experts' outputs (N, experts, classes)."""
        outputs = torch.stack([expert(*inputs) for expert in self.experts], dim=1)
        return self.gate(inputs[0]) if self.gate else torch.ones_like(outputs[..., 0]), outputs

    def forward(self, *inputs: Tensor | Sequence[Tensor]) -> Tensor:
        weights, outputs = self.opinions(*inputs)
        return (weights[..., None] * outputs).sum(dim=1)


def posterior(weights: Tensor, outputs: Tensor, label: int = 1) -> Tensor:
    """Equation 13: each expert's share in the blended output for a class, (N, experts)."""
    joint = weights * outputs[..., label]
    return joint / joint.sum(dim=1, keepdim=True)


def cross_entropy(outputs: Tensor, targets: Tensor) -> Tensor:
    """The loss for outputs that are probabilities."""
    return -(targets * (outputs + 1e-7).log()).sum(dim=1).mean()


def mixture_phase(
    mixture: Callable[..., Tensor],
    inputs: Callable[[Rows], Batch],
    targets: NDArray[np.float32],
    *,
    loss: Loss,
    epochs: int,
) -> Phase:
    """Train the experts and the gate together, on the blended output. `targets` is (N, classes)."""
    return Phase(
        name="mixture",
        epochs=epochs,
        examples=len(targets),
        batch_size=32,
        batch=lambda rows, _: (targets[rows], *inputs(rows)),
        loss=lambda wanted, *given: loss(mixture(*given), wanted),
        schedule=warm_cosine(0.001),
    )
