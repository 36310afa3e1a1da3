"""The rating network: several small members, averaged."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spicule.analysis.view import MEASURES, View
from spicule.methods.default.outliner_network import OutlinerNetwork
from spicule.methods.layers import channels, halve, stem, windows
from spicule.nodules.ratings import SCALES

VIEW = View(width_px=48, pixel_mm=0.36, fit=1.7, slices=5, pick="by_area")
LEVELS = max(scale.top for scale in SCALES)


class Member(nn.Module):
    """hu, outline (N, S, 48, 48), measures (N, 10) -> logit (N,), level logits (N, 9, 6)."""

    impossible: Tensor

    def __init__(self) -> None:
        super().__init__()
        beyond = torch.arange(LEVELS) >= torch.tensor([[scale.top] for scale in SCALES])
        self.register_buffer("impossible", beyond * -30.0, persistent=False)
        self.stages = nn.ModuleList([stem(4, 32), halve(32, 64), halve(64, 96)])  # 24, 12, 6
        self.look = nn.Sequential(nn.Dropout(0.15), nn.Linear(32 + 64 + 2 * 96, 128))
        self.measure = nn.Sequential(nn.Linear(MEASURES, 64), nn.SiLU(), nn.Linear(64, 128))
        self.head = nn.Sequential(nn.SiLU(), nn.Linear(128, 1 + len(SCALES) * (LEVELS + 1)))

    def forward(self, hu: Tensor, outline: Tensor, measures: Tensor) -> tuple[Tensor, Tensor]:
        slices = hu.shape[1]
        hu, inside = hu.flatten(0, 1)[:, None], outline.flatten(0, 1)[:, None]
        lung, dense = windows(hu)
        x, pooled = channels([lung, dense, inside, inside * lung]), []
        for stage in self.stages:
            x, inside = stage(x), F.avg_pool2d(inside, 2)
            share = inside / (inside.sum((2, 3), keepdim=True) + 1e-3)
            pooled.append((share.flatten(2) @ x.flatten(2).transpose(1, 2))[:, 0])
        features = torch.cat([*pooled, x.mean((2, 3))], dim=1).unflatten(0, (-1, slices)).mean(1)
        outputs = self.head(self.look(features) + self.measure(measures)).float()
        levels, tilt = outputs[:, 1:].unflatten(1, (len(SCALES), LEVELS + 1)).split(LEVELS, dim=2)
        # One output tilts all of a scale's levels at once, so the order of levels is built in.
        order = torch.arange(LEVELS, device=hu.device) - 2.0
        return outputs[:, 0], 0.5 * levels + tilt * order + self.impossible

    @torch.no_grad()
    def inherit(self, outliner: OutlinerNetwork) -> None:
        """Start from the outliner's encoder, which has already learned what nodules look like."""
        first = self.stages.get_parameter("0.0.weight")
        state = nn.ModuleList([outliner.stem, *outliner.down]).state_dict()
        # The outliner has each window twice, for a slice and its anchor; here they are one slice.
        inherited = state["0.0.weight"][:, :4].unflatten(1, (2, 2)).sum(2)
        state["0.0.weight"] = torch.cat([inherited, 0.5 * first[:, 2:]], dim=1)
        self.stages.load_state_dict(state)

    def loss(
        self, hu: Tensor, outline: Tensor, measures: Tensor, label: Tensor, votes: Tensor
    ) -> Tensor:
        """`votes` (N, 9, 6) counts the readers who gave each level; an unrated scale has none."""
        logit, levels = self.forward(hu, outline, measures)
        readers = votes.sum(2)
        shares = votes / readers.clamp(min=1)[..., None]
        surprise = -(shares * levels.log_softmax(2)).sum(2)
        error = F.smooth_l1_loss(
            expectation(levels.softmax(2)), expectation(shares), reduction="none", beta=0.1
        )
        # Scaled by what is rated, so that a few attribute ratings still get their say.
        trust = readers.sqrt()
        rating = (trust * (0.5 * surprise + error)).sum(0) / trust.sum(0).clamp(min=8)
        verdict = F.binary_cross_entropy_with_logits(logit, label)
        return verdict + 0.5 * rating[-1] + 0.6 * rating[:-1].sum()


def expectation(chances: Tensor) -> Tensor:
    """The expected rating, from the chance of each level."""
    return (chances * torch.arange(1, LEVELS + 1, device=chances.device)).sum(-1)


class RaterNetwork(nn.Module):
    """hu, outline, measures -> logit (N,), ratings (N, K), levels (N, K, 6) on K chosen scales."""

    def __init__(self, members: int, scales: Sequence[str]) -> None:
        super().__init__()
        self.members = nn.ModuleList(Member() for _ in range(members))
        self.chosen = [index for index, scale in enumerate(SCALES) if scale.name in scales]

    def forward(self, hu: Tensor, outline: Tensor, measures: Tensor) -> tuple[Tensor, ...]:
        return self.vote(list(self.members), hu, outline, measures)

    def vote(
        self, members: Sequence[nn.Module], hu: Tensor, outline: Tensor, measures: Tensor
    ) -> tuple[Tensor, ...]:
        """The mean answer of some members. Each sees each slice turned another way."""
        answers = [
            member(_turned(hu, 2 * index), _turned(outline, 2 * index), measures)
            for index, member in enumerate(members)
        ]
        logit = torch.stack([logit for logit, _ in answers]).mean(0)
        levels = torch.stack([levels.softmax(2) for _, levels in answers]).mean(0)
        if not self.chosen:
            return (logit,)
        return logit, expectation(levels[:, self.chosen]), levels[:, self.chosen]


def _turned(stack: Tensor, first: int) -> Tensor:
    """Give each slice of (N, S, H, W) the next of the square's eight symmetries."""
    turned = []
    for turn, plane in enumerate(stack.unbind(1), first):
        axes = [axis for axis in (1, 2) if turn & axis]
        flipped = plane.flip(axes) if axes else plane
        turned.append(flipped.transpose(1, 2) if turn & 4 else flipped)
    return torch.stack(turned, dim=1)
