"""Nodules lifted out of their lung, or generated, to be pasted into other lung.

A crop shows nothing above or below its nodule, and only that tells a nodule from a vessel. Pasted
into a whole scan, the nodule gets real surroundings in all three directions.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from spicule.analysis.detection.volume import Planes, Volume
from spicule.imaging.grid import Grid
from spicule.imaging.patches import Window
from spicule.imaging.scan import Scan
from spicule.nodules.measure import measure
from spicule.nodules.outline import Outline

TISSUE_HU = 40
_LUNG_HU = -850
_SOLID = 1000


@dataclass(frozen=True, eq=False)
class Donor:
    """A nodule alone.

    Attributes:
        matte: How much of each voxel's air it fills, in thousandths; calcium is above 1000.
    """

    matte: Volume
    center_zyx: NDArray[np.float64]
    diameter_mm: float

    def fill(self, window: Window, offsets_mm: NDArray[np.float64], slice_mm: float) -> Planes:
        """Its share of each pixel, on slices of this thickness at these heights from its centre."""
        matte, slices = self.matte, np.arange(len(self.matte.hu))
        # Its centre slice meets one of the host's, so equal spacings cost it no sharpness.
        gaps = np.subtract.outer(offsets_mm, (slices - round(self.center_zyx[0])) * matte.slice_mm)
        overlap = ((slice_mm + matte.slice_mm) / 2 - np.abs(gaps)).clip(0, matte.slice_mm)
        shares = (overlap / slice_mm).clip(max=1).astype(np.float32) / _SOLID
        used = np.flatnonzero(shares.any(axis=0))
        first, stop = (used[0], used[-1] + 1) if used.size else (0, 1)
        return np.tensordot(shares[:, first:stop], matte.planes(window, range(first, stop)), 1)


def blend(hu: Planes, fill: Planes) -> Planes:
    """Fill that share of the air in `hu`. Vessels and walls stay, so there is no seam."""
    room = np.maximum(TISSUE_HU - hu, 0)
    return np.asarray(hu + np.minimum(fill, 1) * room + np.maximum(fill - 1, 0) * _SOLID)


def lift(scan: Scan, outline: Outline, random: np.random.Generator) -> Donor:
    """Lift a real nodule out of its image, with its faint rim but without the wall behind it."""
    spacing_mm, size = scan.grid.spacing_mm, measure(outline, scan.grid.spacing_mm)
    box, local = outline.within(np.ceil(np.array([2.5, 8, 8]) / spacing_mm).astype(int))
    hu = scan.hu[box].astype(np.float32)
    inside = local.painted(hu.shape).astype(np.float32)

    air = hu[(hu < -500) & (inside == 0)]
    lung_hu = np.median(air) if air.size else _LUNG_HU
    one_mm = (0, *(1 / spacing_mm[1:]))
    width = round((size.short_axis_mm + 5) / spacing_mm[1])
    wall = ndimage.grey_opening(ndimage.gaussian_filter(hu, one_mm), (1, width, width))
    near = ndimage.maximum_filter(inside, 2 * np.rint(1.3 / spacing_mm).clip(1).astype(int) + 1)
    core, rim = (ndimage.gaussian_filter(m, np.multiply(one_mm, 0.6)) for m in (inside, near))
    excess = np.maximum(core * (hu - lung_hu), rim * (hu - np.maximum(wall + 40, lung_hu)))
    matte = np.pad(excess.clip(0) / (TISSUE_HU - lung_hu), ((1, 1), (3, 3), (3, 3)))
    # A crop ends with the last outlined slice, but the next one still held a trace.
    for beyond, end in ((0, 1), (-1, -2)):
        matte[beyond] = random.uniform(0, 0.45) * matte[end] * matte[end].clip(max=1) ** 0.5
    return _donor(matte, spacing_mm, size.mean_axis_mm)


def generate(diameter_mm: float, random: np.random.Generator) -> Donor:
    """A lumpy ball: mostly solid, sometimes ground glass or calcified."""
    step_mm = max(0.6, diameter_mm / 20)
    steps = np.arange(-(reach := int((diameter_mm + 2) / step_mm)), reach + 1) * step_mm
    points = np.stack(np.meshgrid(steps, steps, steps), axis=-1) + random.uniform(-0.7, 0.7, 3)
    squash = np.eye(3) + random.normal(0, 0.13, (3, 3))
    radius = np.linalg.norm(points @ squash, axis=-1) / (diameter_mm / 2)
    lumps = ndimage.gaussian_filter(random.standard_normal(radius.shape), diameter_mm / step_mm / 7)
    lumps /= lumps.std()
    solid = (radius + random.uniform(0, 0.18) * lumps < 1).astype(np.float32)
    density, blur_mm = random.uniform(0.85, 1.1), random.uniform(0.4, 0.7)
    if (kind := random.random()) < 0.15 and diameter_mm > 5:
        density, blur_mm = random.uniform(0.15, 0.5) * (1 + 0.2 * lumps), 0.1 * diameter_mm
    elif kind > 0.9 and diameter_mm > 3:
        density = random.uniform(1.2, 2.2)
    matte = np.pad(ndimage.gaussian_filter(solid * density, blur_mm / step_mm), 3)
    return _donor(matte, np.full(3, step_mm), diameter_mm)


def _donor(matte: NDArray[np.floating], spacing_mm: NDArray[np.float64], size_mm: float) -> Donor:
    grid = Grid.axial(matte.shape, spacing_mm)
    volume = Volume.of(Scan((matte * _SOLID).astype(np.int16), grid, grid))
    volume.hu[:, (0, -1)] = volume.hu[:, :, (0, -1)] = 0
    center = np.array(ndimage.center_of_mass(volume.hu.clip(0, _SOLID) ** 2.0 + 1e-9))
    return Donor(volume, center, size_mm)


def as_tube(donor: Donor, window: Window, slices: int, drift_yx: NDArray[np.float64]) -> Planes:
    """The nodule's middle section drawn out through all slices: a vessel, with the same pixels.

    Whatever pasting leaves behind is then seen in negatives too, and so teaches nothing.
    """
    middle = round(donor.center_zyx[0])
    centers = window.center_yx + np.outer(np.arange(slices) - slices // 2, drift_yx)
    windows = (replace(window, center_yx=(y, x)) for y, x in centers)
    planes = [donor.matte.planes(moved, range(middle, middle + 1)) for moved in windows]
    return np.concatenate(planes) / np.float32(_SOLID)
