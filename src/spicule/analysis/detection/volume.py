"""The resampled scan that both of the detector's networks see, in training and in use."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from spicule.imaging.grid import Grid
from spicule.imaging.patches import Window, cut
from spicule.imaging.scan import Scan

Planes = NDArray[np.float32]

PIXEL_MM = 1.0
MIN_SLICE_MM = 1.5
"""Thinner slices are merged. With 1 mm pixels, this evens out scanners' noise and sharpness."""

CUBE_PX = 32
CUBE_LEVELS_MM = (np.arange(16) - 7.5) * 1.25
"""Where the planes of the judge's cube lie, from its centre, at a zoom of 1."""


@dataclass(frozen=True, eq=False)
class Volume:
    """Hounsfield units on pixels of about `PIXEL_MM`."""

    hu: NDArray[np.int16]
    grid: Grid

    @classmethod
    def of(cls, scan: Scan, low_zyx: ArrayLike = 0, high_zyx: ArrayLike = np.inf) -> "Volume":
        """Resample the part of a scan between two voxel indices."""
        last = np.subtract(scan.hu.shape, 1)
        start = np.clip(np.floor(low_zyx), 0, last).astype(int)
        stop = np.clip(np.ceil(high_zyx), 0, last).astype(int) + 1
        source, spacing_mm = scan.hu[tuple(map(slice, start, stop))], scan.grid.spacing_mm
        wanted_mm = (max(spacing_mm[0], MIN_SLICE_MM), PIXEL_MM, PIXEL_MM)
        depth, height, width = (
            max(round(size), 1) for size in (stop - start) * spacing_mm / wanted_mm
        )
        ratio = (stop - start) / (depth, height, width)
        levels = (np.arange(depth) + 0.5) * ratio[0] - 0.5
        hu = np.empty((depth, height, width), np.int16)
        for index, shares in enumerate(_shares(levels, np.arange(len(source)), ratio[0])):
            plane = sum(shares[z] * source[z] for z in np.flatnonzero(shares))
            # Pillow widens its filter when it shrinks, so noise is averaged and not aliased.
            image = Image.fromarray(np.asarray(plane)).resize(
                (width, height), Image.Resampling.BILINEAR
            )
            hu[index] = np.rint(np.asarray(image))
        origin = scan.grid.to_lps(start + (ratio - 1) / 2)
        return cls(hu, Grid(hu.shape, origin, scan.grid.steps_lps * ratio[:, None]))

    @classmethod
    def covering(cls, scan: Scan, region: Grid) -> "Volume":
        """Resample the part of a scan that another grid covers."""
        corners = list(product(*((-0.5, size - 0.5) for size in region.shape_zyx)))
        index = scan.grid.to_index(region.to_lps(corners))
        return cls.of(scan, index.min(axis=0), index.max(axis=0))

    @property
    def slice_mm(self) -> float:
        """The distance between slices."""
        return float(self.grid.spacing_mm[0])

    def planes(self, window: Window, slices: range) -> Planes:
        """Sample a run of slices linearly in `window`. Beyond the volume, its edge is repeated."""
        return cut(self.hu, self.grid, window, slices)

    def slices_near(self, z: float, reach_mm: float) -> range:
        """The slices from which any level within `reach_mm` of index `z` can be interpolated."""
        reach, last = reach_mm / self.slice_mm, len(self.hu) - 1
        return range(min(max(int(z - reach), 0), last), min(max(int(z + reach) + 1, 0), last) + 1)

    def cube(self, center_zyx: NDArray[np.float64], zoom: float) -> Planes:
        """What the judge sees of one place."""
        z, y, x = center_zyx
        slices = self.slices_near(z, CUBE_LEVELS_MM[-1] * zoom)
        planes = self.planes(Window((y, x), CUBE_PX, PIXEL_MM * zoom), slices)
        return restack(planes, (np.array(slices) - z) * self.slice_mm, self.slice_mm, zoom)


def zoom_for(diameter_mm: float) -> float:
    """How much the cube grows, so that it holds a nodule with room to spare."""
    return min(max(diameter_mm / 10, 1), 10)


def restack(
    planes: Planes, offsets_mm: NDArray[np.float64], slice_mm: float, zoom: float
) -> Planes:
    """Interpolate slices at the cube's levels. Levels beyond them are NaN: unknown, not empty."""
    levels_mm = CUBE_LEVELS_MM * zoom
    within_mm = levels_mm.clip(offsets_mm[0], offsets_mm[-1])
    shares = _shares(within_mm, offsets_mm, max(slice_mm, levels_mm[1] - levels_mm[0]))
    cube = (shares @ planes.reshape(len(planes), -1)).reshape(-1, *planes.shape[1:])
    cube[np.abs(levels_mm - within_mm) > max(slice_mm, levels_mm[1] - levels_mm[0]) / 2] = np.nan
    return cube


def _shares(levels: NDArray[np.float64], sources: ArrayLike, width: float) -> Planes:
    """The weight of each source in each level, by a triangular filter: (levels, sources)."""
    weights = np.maximum(1 - np.abs(np.subtract.outer(levels, sources)) / width, 0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
