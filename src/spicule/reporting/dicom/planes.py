"""The outlines, carried from the scan's grid back onto the slices that it was read from."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from spicule.imaging.dicom_headers import Frame
from spicule.imaging.dicom_stack import Stack
from spicule.imaging.grid import Grid
from spicule.imaging.labels import Region
from spicule.results import Analysis

Planes = dict[Frame, NDArray[np.unsignedinteger]]


def label_frames(analysis: Analysis, labels: NDArray[np.unsignedinteger], stack: Stack) -> Planes:
    """The labels on each source slice that has any, placed by patient position.

    A segmentation must have a frame, so with no labels at all this is one empty slice.
    """
    grid, shape = analysis.scan.grid, stack.frames[0].shape
    planes: dict[int, NDArray[np.unsignedinteger]] = {}
    for outline in filter(None, analysis.outlines):
        own = Grid(outline.mask.shape, grid.to_lps(outline.corner_zyx), grid.steps_lps)
        region = Region(labels[outline.box], own)
        corners = list(product(*((side.start - 0.5, side.stop - 0.5) for side in outline.box)))
        heights_mm = grid.to_lps(corners) @ stack.normal_lps
        for index in range(*stack.heights_mm.searchsorted([heights_mm.min(), heights_mm.max()])):
            frame = stack.frames[index]
            steps = np.array([frame.normal_lps, *frame.steps_lps])
            target = Grid((1, *shape), frame.position_lps, steps)
            part, (_, row, column) = region.on(target)
            if part.any():
                plane = planes.setdefault(index, np.zeros(shape, labels.dtype))
                plane[row : row + part.shape[1], column : column + part.shape[2]] = part[0]
    planes = planes or {0: np.zeros(shape, labels.dtype)}
    return {stack.frames[index]: planes[index] for index in sorted(planes)}
