"""How much air lies around a place: a lung nodule has some, heart and liver have little."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from spicule.imaging.patches import Window, cut
from spicule.imaging.scan import Scan
from spicule.nodules.outline import Outline

_AERATED_HU = -400


def shows_lung(scan: Scan, window: Window, z: float) -> bool:
    """Whether the middle of a window has any air."""
    middle = replace(window, width_px=window.width_px // 2)
    return bool(np.mean(cut(scan.hu, scan.grid, middle, [round(z)]) < _AERATED_HU) > 0.02)


def aerated_share(scan: Scan, outline: Outline) -> float:
    """How much of the 3 mm around an outline, within its slices, is aerated lung."""
    reach = np.ceil(3 / scan.grid.spacing_mm).astype(int) * (0, 1, 1)
    box, local = outline.within(reach)
    hu = scan.hu[box]
    inside = local.painted(hu.shape)
    rim = ndimage.maximum_filter(inside, 2 * reach + 1) & ~inside
    return float(np.mean(hu[rim] < _AERATED_HU)) if rim.any() else 0.0
