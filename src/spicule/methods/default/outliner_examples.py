"""The outliner's examples: a slice, its anchor slice and the slice's true outline.

A thin crop has no slice above or below its nodule, yet the outliner must learn to stop there. It
is known that those slices hold none of the nodule; only their look is made up, by wiping the nodule
from the crop's last slice and laying vessels from nearby across its place.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from spicule.analysis.outliner import SEARCH_PIXEL_MM, slice_geometry
from spicule.analysis.view import Subject
from spicule.imaging.patches import Window, cut
from spicule.methods.default.outliner_network import VIEW
from spicule.training.augment import random_jitter, vary_scanner
from spicule.training.loop import Batch

Plane = NDArray[np.float32]

_STEPS = np.arange(VIEW.width_px, dtype=np.float32) - (VIEW.width_px - 1) / 2
_RADIUS_PX = np.hypot(_STEPS[:, None], _STEPS)


@dataclass(frozen=True, eq=False)
class Reference:
    """A nodule with its reference outline.

    Attributes:
        wiped: The image's first and last slices without the nodule.
        decoys_yx: Places on those slices that are no nodule; vessels and walls mostly.
    """

    subject: Subject
    wiped: NDArray[np.int16]
    decoys_yx: NDArray[np.int64]

    @classmethod
    def of(cls, subject: Subject, random: np.random.Generator) -> "Reference":
        """Prepare one nodule."""
        wiped = np.stack([_wipe(subject, end) for end in (0, len(subject.scan.hu) - 1)])
        spacing_mm = subject.scan.grid.spacing_mm[1:]
        offsets_mm = random.uniform(-17, 17, (200, 2))
        places = np.rint(subject.outline.center_zyx[1:] + offsets_mm / spacing_mm).astype(np.int64)
        clear = np.hypot(*offsets_mm.T) > subject.size.long_axis_mm / 2 + 6
        places = places[clear & (places >= 0).all(1) & (places < wiped.shape[1:]).all(1)]
        standing_out = wiped[0] - ndimage.uniform_filter(wiped[0].astype(np.float32), 9)
        ranked = places[np.argsort(-standing_out[tuple(places.T)])]
        return cls(subject, wiped, np.concatenate([ranked[:8], places[:6]]))


def _wipe(subject: Subject, index: int) -> NDArray[np.int16]:
    """A slice with the nodule's place filled by what an opening leaves: lung, or chest wall."""
    outline, plane = subject.outline, subject.scan.hu[index].astype(np.float32)
    section = outline.mask[np.clip(index - outline.corner_zyx[0], 0, len(outline.mask) - 1)]
    place = np.zeros(plane.shape, np.float32)
    place[outline.box[1:]] = section
    place = ndimage.gaussian_filter(ndimage.maximum_filter(place, 5), 1)
    smooth = ndimage.gaussian_filter(plane, 1)
    opened = ndimage.grey_opening(smooth, int(np.sqrt(section.sum()) * 1.3) + 7)
    grain = np.roll(plane - smooth, len(plane) // 4, axis=(0, 1)).clip(-60, 60)
    filling = np.minimum(ndimage.gaussian_filter(opened, 1) + 20 + grain, plane + 30)
    return np.asarray(plane + place * (filling - plane), np.int16)


def outliner_batch(nodules: list[Reference], random: np.random.Generator) -> Batch:
    """The arguments of `OutlinerNetwork.loss`, for one random example of each nodule."""
    hu, *rest = map(np.stack, zip(*(_example(n, random) for n in nodules), strict=True))
    return vary_scanner(hu, random), *rest


def _example(nodule: Reference, random: np.random.Generator) -> tuple[Plane, Plane, Plane, Plane]:
    scan, outline, size = nodule.subject.scan, nodule.subject.outline, nodule.subject.size
    kind = random.choice(4, p=(0.12, 0.64, 0.17, 0.07))
    searching = kind in (0, 3) and random.random() < 0.6
    shift_mm = 2.8 if searching else 0.5 + 0.1 * size.long_axis_mm
    jitter = random_jitter(random, shift_mm=shift_mm, zoom=1.2)
    # In use the zoom follows a first guess at the size, which is often too small. Were the zoom
    # always right here, the network would read the size from it and never outgrow that guess.
    guess_mm = size.long_axis_mm * random.uniform(0.5, 1.2)
    pixel_mm = SEARCH_PIXEL_MM if searching else VIEW.pixel_for(scan, guess_mm)
    window = jitter.window(scan, outline.center_zyx[1:], VIEW.width_px, pixel_mm)
    pixels = outline.areas.max() * scan.grid.spacing_mm[1:].prod() / window.pixel_mm**2
    first, last = outline.corner_zyx[0], outline.box[0].stop - 1
    weights = outline.areas.astype(np.float64) ** (1 if kind == 0 else 2)
    anchor = first + random.choice(len(weights), p=weights / weights.sum())

    if kind == 3 and len(nodule.decoys_yx):
        window = replace(window, center_yx=tuple(random.choice(nodule.decoys_yx)))
        hu = cut(nodule.wiped, scan.grid, window, [0, 0])
        geometry = slice_geometry(scan, window.pixel_mm, np.zeros(1, np.int64))[0]
        return hu, geometry, np.zeros_like(hu[0]), np.array([0, 1, pixels], np.float32)

    if kind == 0:
        index = anchor
    elif kind == 2:
        beyond = random.geometric(min(0.4 * scan.grid.spacing_mm[0], 0.7))
        index = first - beyond if random.random() < 0.5 else last + beyond
    else:
        index = int(random.integers(max(first - 1, 0), min(last + 2, len(scan.hu))))
    hu = cut(scan.hu, scan.grid, window, [index, anchor])
    if not 0 <= index < len(scan.hu):
        hu[0] = _made_up_slice(nodule, window, hu[0], end=int(index > 0), random=random)
    mask = outline.mask.view(np.uint8)
    target = cut(mask, scan.grid, window, [index], corner_zyx=outline.corner_zyx, fill=0)[0]
    geometry = slice_geometry(scan, window.pixel_mm, np.array([index - anchor]))[0]
    return hu, geometry, target, np.array([1, index == anchor, pixels], np.float32)


def _made_up_slice(
    nodule: Reference, window: Window, last_slice: Plane, *, end: int, random: np.random.Generator
) -> Plane:
    """A slice beyond the crop: a faint trace of the nodule at most, and often a vessel."""
    grid = nodule.subject.scan.grid
    y, x = window.center_yx + random.normal(0, 0.8, 2)
    moved = replace(window, center_yx=(y, x), angle=window.angle + random.normal(0, 0.1))
    wiped = cut(nodule.wiped, grid, moved, [end])[0]
    plane = wiped + 0.4 * random.random() ** 2 * (last_slice - wiped)
    if len(nodule.decoys_yx) and random.random() < 0.45:
        y, x = random.choice(nodule.decoys_yx[:8]) + random.normal(0, 2.5, 2)
        vessels = cut(nodule.wiped, grid, replace(window, center_yx=(y, x)), [0])[0]
        near = np.clip(2 - _RADIUS_PX / random.uniform(6, 14), 0, 1)
        plane += near * np.maximum(vessels - plane, 0)
    return np.asarray(plane, np.float32)
