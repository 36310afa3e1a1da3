"""MIXCAPS: three boxed slices go to each expert and to the gate."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from spicule.analysis.view import View
from spicule.methods.capsules import LOWER, ClassCapsules, length
from spicule.methods.mixture import Choice, Mixture, halvings

VIEW = View(width_px=80, slices=3, fit=1.0)
Expert = Literal["capsules", "cnn"]

_PLANES = VIEW.slices + 1
_STRIDE = 8
_CELLS = (VIEW.width_px // _STRIDE) ** 2
_KINDS = 4
_SPILL_PX = 7
"""How far beyond a box three 4x4 halvings can be other than zero."""
_MARGINS_PX = (24, 16, 0)


def boxed(hu: Tensor, outline: Tensor) -> Tensor:
    """The slices within the outline's box and zero around it, and then the box: (N, 4, 80, 80)."""
    inside = (outline / outline.amax(dim=(1, 2, 3), keepdim=True).clamp(min=1e-6) >= 0.5).float()
    box = _span(inside.amax(dim=(1, 3), keepdim=True), 2) * _span(
        inside.amax(dim=(1, 2), keepdim=True), 3
    )
    return torch.cat([(hu.clamp(-1000, 1000) + 500) / 500 * box, box], dim=1)


def _span(marked: Tensor, dim: int) -> Tensor:
    """1 from the first mark to the last."""
    so_far = marked.cumsum(dim)
    return ((so_far > 0) & (so_far - marked < marked.sum(dim, keepdim=True))).float()


def without_padding(patches: Tensor) -> tuple[list[Tensor], Tensor]:
    """The patches' middles, in groups by the size of their box, and the order that this gives."""
    box = patches[:, -1].contiguous()
    marked = box.sum(dim=1) + box.sum(dim=2) > 0
    spare = (marked | marked.flip(1)).byte().argmax(dim=1) - _SPILL_PX
    groups = sum(spare < margin for margin in _MARGINS_PX[:-1])
    middles, order = [], []
    for group, margin in enumerate(_MARGINS_PX):
        if len(rows := torch.as_tensor(groups == group).nonzero()[:, 0]):
            middle = slice(margin, VIEW.width_px - margin)
            middles.append(patches[rows, :, middle, middle])
            order.append(rows)
    return middles, torch.cat(order)


class Trunk(nn.Module):
    """Three halvings: groups of (n, 4, 80, 80), or of their middles, to (N, outputs, 10, 10).

    Without biases, whose place the box's plane takes, zero padding stays zero. Most of a patch is
    padding, so training leaves it out. The result is the same.
    """

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*halvings(_PLANES, width, 2 * width, outputs))

    def forward(self, groups: Sequence[Tensor]) -> Tensor:
        margins = ((VIEW.width_px - group.shape[-1]) // 2 // _STRIDE for group in groups)
        pairs = zip(groups, margins, strict=True)
        return torch.cat([F.pad(self.layers(group), [cells] * 4) for group, cells in pairs])


class CapsuleExpert(nn.Module):
    """400 primary capsules routed to benign and malignant, whose lengths are the output."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.trunk = Trunk(width, _KINDS * LOWER)
        self.classes = ClassCapsules(_KINDS * _CELLS, 2)

    def forward(self, groups: Sequence[Tensor]) -> Tensor:
        return length(self.classes(self.trunk(groups)))[..., 0]


def cnn(width: int, outputs: int = 2) -> nn.Module:
    """The same convolutions, then two dense layers to a softmax: a baseline, or the gate."""
    return nn.Sequential(Trunk(width, width), nn.ReLU(), Choice(width * _CELLS, width, outputs))


class MixcapsNetwork(nn.Module):
    """From a nodule's view to the log odds of malignancy."""

    def __init__(self, expert: Expert, experts: int, width: int) -> None:
        super().__init__()
        build = CapsuleExpert if expert == "capsules" else cnn
        members = [build(width) for _ in range(experts)]
        self.mixture = Mixture(members, gate=lambda: cnn(max(width // 4, 4), experts))

    def blend(self, patches: Tensor) -> Tensor:
        """The mixture's output, (N, 2), without the work of convolving the padding."""
        middles, order = without_padding(patches)
        outputs: Tensor = self.mixture(middles)
        return outputs[order.argsort()]

    def logit(self, patches: Tensor) -> tuple[Tensor]:
        """The log odds, from patches that are already boxed."""
        benign, malignant = (self.mixture([patches]) + 1e-6).log().unbind(dim=1)
        return (malignant - benign,)

    def forward(self, hu: Tensor, outline: Tensor) -> tuple[Tensor]:
        return self.logit(boxed(hu, outline))
