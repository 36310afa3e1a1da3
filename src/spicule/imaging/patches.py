"""Cutting square axial patches. Training and analysis both cut theirs here."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from spicule.imaging.grid import Grid

_SIDES = np.array([[0], [1]], np.float32)


@dataclass(frozen=True)
class Window:
    """A square of pixels in the axial plane.

    Attributes:
        center_yx: Its centre, as a fractional voxel index.
        angle: Its rotation in radians.
    """

    center_yx: tuple[float, float]
    width_px: int
    pixel_mm: float
    angle: float = 0.0
    mirrored: bool = False

    def to_voxels(self, grid: Grid) -> NDArray[np.float64]:
        """The matrix that turns a step in the window's pixels into a step in voxels."""
        cos, sin, side = np.cos(self.angle), np.sin(self.angle), -1 if self.mirrored else 1
        turn = np.array([[cos, -sin * side], [sin, cos * side]])
        return np.asarray(turn * self.pixel_mm / grid.spacing_mm[1:, None])

    def voxels(self, grid: Grid) -> NDArray[np.float32]:
        """The fractional (y, x) index of each pixel: (2, width, width)."""
        steps = np.arange(self.width_px, dtype=np.float32) - (self.width_px - 1) / 2
        down, across = self.to_voxels(grid).T[:, :, None, None].astype(np.float32)
        center = np.array(self.center_yx, np.float32)[:, None, None]
        return np.asarray(center + down * steps[:, None] + across * steps)


def cut(
    volume: NDArray[np.generic],
    grid: Grid,
    window: Window,
    slices: ArrayLike,
    *,
    corner_zyx: ArrayLike = (0, 0, 0),
    fill: float | None = None,
) -> NDArray[np.float32]:
    """Sample `volume` linearly in `window`, on each of `slices`: (slices, width, width).

    Args:
        volume: The voxels of `grid`, or of a box within it that starts at `corner_zyx`.
        slices: Slice indices, which may be fractional.
        fill: The value outside `volume`. By default its edge is repeated.
    """
    depth, height, width = volume.shape
    corner = np.asarray(corner_zyx, np.float32)
    y, x = (window.voxels(grid) - corner[1:, None, None]).reshape(2, -1)
    rows, row_shares = _neighbours(y, height, fill)
    columns, column_shares = _neighbours(x, width, fill)
    levels, level_shares = _neighbours(np.asarray(slices, np.float32) - corner[0], depth, fill)
    # Each slice that is needed is sampled once, and all at the same four neighbours.
    needed = np.unique(levels[level_shares > 0])
    pixels = (rows[:, None] * width + columns).reshape(4, -1)
    shares = (row_shares[:, None] * column_shares).reshape(4, -1)
    # Slice by slice, because `take` first copies all of an array that is not in C order.
    neighbours = np.array([volume[z].take(pixels) for z in needed], np.float32)
    planes = np.einsum("znp,np->zp", neighbours.reshape(-1, *pixels.shape), shares)
    blend = ((levels[..., None] == needed) * level_shares[..., None]).sum(axis=0)
    patches: NDArray[np.float32] = np.einsum("sz,zp->sp", blend, planes)
    if fill:
        patches += fill * (1 - level_shares.sum(axis=0)[:, None] * shares.sum(axis=0))
    return patches.reshape(-1, window.width_px, window.width_px)


def _neighbours(
    positions: NDArray[np.float32], size: int, fill: float | None
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The index on either side of each position along one axis, and its share: each (2, n)."""
    below = np.floor(positions)
    sides = below + _SIDES
    shares = np.abs(sides[::-1] - positions)
    inside = np.minimum(np.maximum(sides, 0), size - 1)
    return inside.astype(np.intp), shares if fill is None else shares * (inside == sides)


def paste(
    patches: NDArray[np.float32], grid: Grid, window: Window
) -> tuple[NDArray[np.float32], tuple[int, int]]:
    """Undo `cut`: resample `patches` on the voxels that `window` covers, zero beyond it.

    Returns:
        The box of voxels, and the (y, x) index of its first corner.
    """
    to_voxels, middle = window.to_voxels(grid), (window.width_px - 1) / 2
    reach = np.abs(to_voxels).sum(axis=1) * middle
    last = np.subtract(grid.shape_zyx[1:], 1)
    start = np.clip(np.floor(window.center_yx - reach), 0, last).astype(int)
    stop = np.clip(np.ceil(window.center_yx + reach), 0, last).astype(int) + 1
    to_pixels = np.linalg.inv(to_voxels)
    offset = middle + to_pixels @ (start - np.asarray(window.center_yx))
    box = [
        ndimage.affine_transform(patch, to_pixels, offset, tuple(stop - start), order=1)
        for patch in patches
    ]
    return np.stack(box), (int(start[0]), int(start[1]))
