"""The paper's Figure 1. Shapes are (nodules, channels, height, width) at the default width."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from spicule.analysis.view import View
from spicule.methods.layers import conv
from spicule.nodules.ratings import ATTRIBUTES

VIEW = View(width_px=40, pixel_mm=1.0, slices=16, slice_mm=1.0)
"""The middle 16 slices of the paper's 40 mm cube. No stream sees the rest."""

_CELLS = 5 * 5
_DENSE = 32
_INITIAL_SPREAD = 0.5


class Stream(nn.Module):
    """Four blocks of two convolutions: (N, slices, 40, 40) to (N, 512, 5, 5)."""

    def __init__(self, slices: int, width: int) -> None:
        super().__init__()
        first = VIEW.slices // 2 - slices // 2
        self.slices = slice(first, first + slices)
        self.blocks = nn.Sequential(
            _block(slices, width),
            nn.MaxPool2d(2),
            _block(width, 2 * width),
            nn.MaxPool2d(2),
            _block(2 * width, 4 * width),
            _block(4 * width, 8 * width),
            nn.MaxPool2d(2),
        )

    def forward(self, cube: Tensor) -> Tensor:
        features: Tensor = self.blocks(cube[:, self.slices])
        return features


class Branch(nn.Module):
    """A convolution, then for each output a dense layer of its own and one last unit."""

    def __init__(self, inputs: int, width: int, *, outputs: int, joined: int = 0) -> None:
        super().__init__()
        self.conv = conv(inputs, width)
        self.dense = nn.Sequential(
            nn.Flatten(),
            nn.Linear(_CELLS * (width + joined), outputs * _DENSE, bias=False),
            nn.BatchNorm1d(outputs * _DENSE),
            nn.ReLU(inplace=True),
            nn.Unflatten(1, (outputs, _DENSE)),
        )
        self.weight = nn.Parameter(torch.randn(outputs, _DENSE) / _DENSE)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def heads(self, maps: Tensor) -> Tensor:
        """The outputs (N, outputs), from the convolution's maps and any joined to them."""
        hidden: Tensor = self.dense(maps)
        return (hidden * self.weight).sum(dim=2) + self.bias


class JoshiNetwork(nn.Module):
    """Streams, a malignancy branch and, unless it is a baseline, an attribute branch.

    Attributes:
        reported: The attributes whose regressed ratings `forward` returns.
    """

    def __init__(self, streams: Sequence[int], width: int, *, explained: bool) -> None:
        super().__init__()
        features, maps = 8 * width * len(streams), 2 * width
        self.streams = nn.ModuleList(Stream(slices, width) for slices in streams)
        self.attributes = Branch(features, maps, outputs=len(ATTRIBUTES)) if explained else None
        self.malignancy = Branch(features, maps, outputs=1, joined=maps if explained else 0)
        self.reported: list[int] = []
        # Normalisation makes these layers' scale moot, except that it divides Adam's steps. From
        # the usual small weights, the paper's rate of 0.01 would overwrite them at every step.
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.normal_(layer.weight, std=_INITIAL_SPREAD)

    def features(self, hu: Tensor) -> Tensor:
        """The streams' joined output, (N, 1536, 5, 5)."""
        cube = (hu.clamp(-1000, 200) + 1000) / 1200
        return torch.cat([stream(cube) for stream in self.streams], dim=1)

    def guide(self, features: Tensor) -> Tensor:
        """The attribute branch's maps, (N, 128, 5, 5). A baseline has none."""
        return self.attributes.conv(features) if self.attributes else features[:, :0]

    def maps(self, hu: Tensor) -> tuple[Tensor, Tensor]:
        """Both of the above."""
        features = self.features(hu)
        return features, self.guide(features)

    def logit(self, features: Tensor, guide: Tensor) -> Tensor:
        """Malignancy, (N,)."""
        maps = torch.cat([self.malignancy.conv(features), guide], dim=1)
        return self.malignancy.heads(maps)[:, 0]

    def scores(self, guide: Tensor) -> Tensor:
        """The attributes, (N, 8): logits, or ratings scaled from 0 to 1, as they were trained."""
        return self.attributes.heads(guide) if self.attributes else guide.flatten(1)

    def forward(self, hu: Tensor) -> tuple[Tensor, ...]:
        features, guide = self.maps(hu)
        if not self.reported:
            return (self.logit(features, guide),)
        spans = hu.new_tensor([scale.top - 1 for scale in ATTRIBUTES])
        return self.logit(features, guide), (1 + self.scores(guide) * spans)[:, self.reported]


def _block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs), conv(outputs, outputs))
