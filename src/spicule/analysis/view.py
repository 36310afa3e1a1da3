"""What a rater sees of a nodule. A model stores its `View`, so training and use cannot differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from spicule.imaging.patches import Window, cut
from spicule.imaging.scan import Scan
from spicule.nodules.measure import Size, measure
from spicule.nodules.outline import Outline


class View(BaseModel, frozen=True):
    """A stack of axial patches, centred on an outline. Beyond the image, its edge is repeated.

    Attributes:
        pixel_mm: None keeps the scan's own pixels.
        fit: Pixels grow, if need be, until the patch is this many times the nodule's long axis.
        pick: `around_largest` takes neighbouring slices, with the outline's largest section at
            index `slices // 2`. `by_area` spreads them over the outline's own slices, the large
            sections most, and so never looks above or below the nodule.
        slice_mm: The step of `around_largest`; None keeps the scan's own.
    """

    width_px: int = Field(gt=0, le=512)
    pixel_mm: float | None = Field(default=None, gt=0)
    fit: float = 0.0
    slices: int = Field(default=1, gt=0, le=128)
    pick: Literal["around_largest", "by_area"] = "around_largest"
    slice_mm: float | None = None

    def pixel_for(self, scan: Scan, long_axis_mm: float) -> float:
        """The pixel size for a nodule of this length."""
        smallest = self.pixel_mm or float(scan.grid.spacing_mm[1:].mean())
        return max(smallest, self.fit * long_axis_mm / self.width_px)


@dataclass(frozen=True)
class Jitter:
    """A change of viewpoint, for augmentation.

    Attributes:
        phase: Where in its share of the outline each `by_area` slice falls, from 0 to 1.
    """

    shift_yx_mm: tuple[float, float] = (0.0, 0.0)
    angle: float = 0.0
    mirrored: bool = False
    zoom: float = 1.0
    phase: float = 0.5

    def window(
        self, scan: Scan, center_yx: NDArray[np.float64], width_px: int, pixel_mm: float
    ) -> Window:
        """The window around a voxel position, moved by this jitter."""
        y, x = center_yx + self.shift_yx_mm / scan.grid.spacing_mm[1:]
        return Window((y, x), width_px, pixel_mm * self.zoom, self.angle, self.mirrored)


STILL = Jitter()
MEASURES = 10
"""The length of `Subject.measures`."""


@dataclass(frozen=True, eq=False)
class Subject:
    """An outlined nodule in its scan, measured once.

    Attributes:
        measures: Its axes, its densities and the slice spacing, each scaled to about -1 to 1.
            Its height is left out: in a thin crop, the crop would decide it.
    """

    scan: Scan
    outline: Outline
    size: Size
    measures: NDArray[np.float32]

    @classmethod
    def of(cls, scan: Scan, outline: Outline) -> "Subject":
        """Measure an outline on `scan.grid`."""
        size = measure(outline, scan.grid.spacing_mm)
        hu = scan.hu[outline.box][outline.mask]
        measures = [
            np.log(size.long_axis_mm / 8) * 1.5,
            np.log(size.short_axis_mm / 7) * 1.5,
            np.log(size.long_axis_mm / size.short_axis_mm) * 4 - 1,
            *np.tanh((np.percentile(hu, (10, 50, 90, 99)) + 200) / 600) * 1.5,
            np.mean(hu > -300) * 2 - 1,
            np.sqrt(np.mean(hu > 200)) * 3,
            np.log(np.clip(scan.grid.spacing_mm[0], 0.5, 5) / 1.5),
        ]
        return cls(scan, outline, size, np.array(measures, np.float32))


def cut_view(
    subject: Subject, view: View, jitter: Jitter = STILL
) -> dict[str, NDArray[np.float32]]:
    """Cut one nodule's network inputs.

    Returns:
        `hu` and `outline` (0 to 1), each (slices, width, width), and `measures`.
    """
    scan, outline = subject.scan, subject.outline
    pixel_mm = view.pixel_for(scan, subject.size.long_axis_mm)
    window = jitter.window(scan, outline.center_zyx[1:], view.width_px, pixel_mm)
    order = np.arange(view.slices)
    if view.pick == "by_area":
        weights = np.cumsum(outline.areas.astype(np.float64) ** 2)
        targets = (order + jitter.phase) / view.slices * weights[-1]
        slices = outline.corner_zyx[0] + np.searchsorted(weights, targets).astype(np.float64)
    else:
        step = view.slice_mm / scan.grid.spacing_mm[0] if view.slice_mm else 1.0
        slices = outline.largest_slice + (order - view.slices // 2) * step
    mask = outline.mask.view(np.uint8)
    return {
        "hu": cut(scan.hu, scan.grid, window, slices),
        "outline": cut(mask, scan.grid, window, slices, corner_zyx=outline.corner_zyx, fill=0),
        "measures": subject.measures,
    }


def cut_views(subjects: Sequence[Subject], view: View) -> dict[str, NDArray[np.float32]]:
    """The same for a batch of nodules."""
    views = [cut_view(subject, view) for subject in subjects]
    return {name: np.stack([one[name] for one in views]) for name in views[0]}
