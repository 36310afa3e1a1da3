"""A nodule's voxels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False)
class Outline:
    """The voxels of one nodule, never none: a tight box of its scan's grid, and where it starts."""

    mask: NDArray[np.bool_]
    corner_zyx: tuple[int, int, int]

    @classmethod
    def of(cls, mask: NDArray[np.bool_], corner_zyx: ArrayLike = (0, 0, 0)) -> "Outline | None":
        """Trim `mask`, which starts at `corner_zyx`, to its voxels. None if it has none."""
        spans = [np.flatnonzero(mask.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
        if not spans[0].size:
            return None
        z, y, x = np.add(corner_zyx, [span[0] for span in spans]).tolist()
        return cls(mask[tuple(slice(span[0], span[-1] + 1) for span in spans)].copy(), (z, y, x))

    @property
    def box(self) -> tuple[slice, ...]:
        """Indexes the scan's array: `scan.hu[outline.box][outline.mask]`."""
        return tuple(
            slice(start, start + size)
            for start, size in zip(self.corner_zyx, self.mask.shape, strict=True)
        )

    def within(self, margin_zyx: ArrayLike) -> tuple[tuple[slice, ...], "Outline"]:
        """Its box, widened by so many voxels, and the same outline counted from that box."""
        start = np.maximum(np.subtract(self.corner_zyx, margin_zyx), 0)
        stop = np.add(self.corner_zyx, self.mask.shape) + margin_zyx
        z, y, x = (self.corner_zyx - start).tolist()
        return tuple(map(slice, start, stop)), Outline(self.mask, (z, y, x))

    def painted(self, shape_zyx: tuple[int, ...]) -> NDArray[np.bool_]:
        """Its voxels in an otherwise empty array."""
        inside = np.zeros(shape_zyx, bool)
        inside[self.box] = self.mask
        return inside

    @cached_property
    def areas(self) -> NDArray[np.int64]:
        """The number of voxels on each slice of the box."""
        return np.asarray(self.mask.sum(axis=(1, 2)))

    @property
    def largest_slice(self) -> int:
        """The scan's slice on which the outline is largest."""
        return self.corner_zyx[0] + int(self.areas.argmax())

    @cached_property
    def center_zyx(self) -> NDArray[np.float64]:
        """The centroid, as a fractional index of the scan."""
        return np.asarray(np.argwhere(self.mask).mean(axis=0) + self.corner_zyx)


def count_votes(outlines: Sequence[Outline]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """How many of `outlines` hold each voxel of their common box, and that box's corner."""
    corner = np.min([outline.corner_zyx for outline in outlines], axis=0)
    stop = np.max([np.add(outline.corner_zyx, outline.mask.shape) for outline in outlines], axis=0)
    votes = np.zeros(stop - corner, np.int32)
    for outline in outlines:
        shifted = Outline(outline.mask, tuple(outline.corner_zyx - corner))
        votes[shifted.box] += outline.mask
    return votes, corner


def dice(first: Outline, second: Outline) -> float:
    """The Dice overlap of two outlines on one grid."""
    votes, _ = count_votes([first, second])
    return float(2 * np.count_nonzero(votes == 2) / votes.sum())


def overlap(first: Outline, second: Outline) -> float:
    """The share of the smaller outline that lies in the other."""
    if any(
        a.stop <= b.start or b.stop <= a.start for a, b in zip(first.box, second.box, strict=True)
    ):
        return 0.0
    votes, _ = count_votes([first, second])
    return float(np.count_nonzero(votes == 2) / min(first.areas.sum(), second.areas.sum()))
