"""A CT volume in Hounsfield units."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from spicule.imaging.grid import Grid

if TYPE_CHECKING:
    from pydicom import Dataset

    from spicule.imaging.dicom_stack import Stack

AIR_HU = -1024


@dataclass(frozen=True, eq=False)
class DicomSeries:
    """The instances that a scan was read from.

    Attributes:
        stack: Its slices, where the files place them. Where they were uneven or missing, the
            scan's grid has others.
    """

    uid: str
    description: str
    stack: "Stack"

    @cached_property
    def headers(self) -> tuple["Dataset", ...]:
        """One for each file, without pixels, in the order of the scan's slices."""
        normal = self.stack.normal_lps
        frames = self.stack.frames[:: 1 if normal[np.abs(normal).argmax()] > 0 else -1]
        return tuple({frame.path: frame.header for frame in frames}.values())

    @property
    def thickness_mm(self) -> float:
        """The slice thickness that the files state, or 0."""
        return float(np.median([frame.thickness_mm for frame in self.stack.frames]))


@dataclass(frozen=True, eq=False)
class Scan:
    """A CT volume, turned the same way whatever its file.

    Attributes:
        hu: Hounsfield units, at least `AIR_HU`. Axis 0 runs (most nearly) towards the head,
            axis 1 towards the back and axis 2 towards the patient's left.
        grid: The geometry of `hu`.
        source_grid: The geometry of the file as it was stored; outlines are written on it.
        name: The file's or folder's name. It may identify a patient.
        warnings: What the reader had to decide or repair.
        synthetic: Whether it is a generated phantom, and no patient.
    """

    hu: NDArray[np.int16]
    grid: Grid
    source_grid: Grid
    name: str = ""
    warnings: tuple[str, ...] = ()
    dicom: DicomSeries | None = None
    synthetic: bool = False
