"""A small U-Net that outlines the nodule at the centre of one slice, given the anchor slice."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spicule.analysis.view import View
from spicule.methods.layers import channels, conv, halve, stem, windows

VIEW = View(width_px=48, pixel_mm=0.55, fit=1.9)


class OutlinerNetwork(nn.Module):
    """hu (N, 2, 48, 48), geometry (N, 3) -> chance (N, 48, 48), presence (N,)."""

    radius: Tensor

    def __init__(self) -> None:
        super().__init__()
        steps = torch.linspace(-1, 1, VIEW.width_px)
        radius = torch.hypot(steps[:, None], steps)[None, None]
        self.register_buffer("radius", radius.sqrt() * 3 - 2, persistent=False)
        self.stem = stem(8, 32)  # 24
        self.down = nn.ModuleList([halve(32, 64), halve(64, 96)])  # 12, 6
        self.overview = nn.Sequential(conv(96, 32, stride=2), nn.Flatten(), nn.Linear(32 * 9, 96))
        self.narrow = nn.ModuleList([nn.Conv2d(96, 64, 1), nn.Conv2d(64, 32, 1)])
        self.up = nn.ModuleList([conv(64, 64), conv(32, 32)])  # 12, 24
        self.mask = nn.Conv2d(32, 4, 1)  # four pixels each: 48
        # Whether the slice holds any of the nodule, and whether the anchor is a nodule at all.
        self.verdicts = nn.Sequential(nn.ReLU(), nn.Linear(96, 2))
        nn.init.constant_(self.mask.get_parameter("bias"), -3)

    def logits(self, hu: Tensor, geometry: Tensor) -> tuple[Tensor, Tensor]:
        """The mask's logits and the presence logit."""
        constants = geometry[:, :, None, None].expand(-1, -1, *hu.shape[2:])
        x = self.stem(channels([*windows(hu), self.radius.expand_as(hu[:, :1]), constants]))
        skips = []
        for down in self.down:
            skips.append(x)
            x = down(x)
        overview = self.overview(x)
        x = x + overview[:, :, None, None]
        for narrow, up in zip(self.narrow, self.up, strict=True):
            x = up(F.interpolate(narrow(x), scale_factor=2) + skips.pop())
        in_slice, presence = self.verdicts(overview).float().unbind(1)
        return F.pixel_shuffle(self.mask(x), 2)[:, 0].float() + in_slice[:, None, None], presence

    def forward(self, hu: Tensor, geometry: Tensor) -> tuple[Tensor, Tensor]:
        mask, presence = self.logits(hu, geometry)
        return mask.sigmoid(), presence

    def loss(self, hu: Tensor, geometry: Tensor, target: Tensor, role: Tensor) -> Tensor:
        """`role` is (N, 3): is it a nodule, is the slice its own anchor, the nodule's pixels."""
        mask, presence = self.logits(hu, geometry)
        is_nodule, is_anchor, pixels = role.unbind(1)
        # Errors count against the nodule's own size, as they do in its Dice score.
        errors = F.binary_cross_entropy_with_logits(mask, target, reduction="none").sum((1, 2))
        chance, slack = mask.sigmoid(), 0.3 * pixels
        overlap = (2 * (chance * target).sum((1, 2)) + slack) / (
            (chance + target).sum((1, 2)) + slack
        )
        outlining = is_nodule * (0.3 * errors / (pixels + 30) + 1 - overlap)
        finding = F.binary_cross_entropy_with_logits(presence, is_nodule, reduction="none")
        return (outlining + 0.3 * is_anchor * finding).mean()
