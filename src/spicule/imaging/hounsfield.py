"""Hounsfield units: storing them, and telling them from other intensities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spicule.errors import InputError
from spicule.imaging.scan import AIR_HU

_MAX_HU = np.iinfo(np.int16).max
_LUNG_HU = (-950, -200)
_AERATED_HU = (-950, -550)
_SOFT_TISSUE_HU = (-130, 130)
_OFFSET = 1024


def store(values: NDArray[Any], out: NDArray[np.int16]) -> None:
    """Round `values` into `out`. Padding becomes air.

    Padding is whatever lies below air, is not a number, or is a negative number that was written
    as an unsigned one and so lies above any metal.
    """
    if values.dtype != np.int16:
        values = np.where(values <= _MAX_HU, np.rint(values), np.float32(AIR_HU))
    # Against a row, and not a lone number, NumPy compares many values at a time.
    np.maximum(values, np.full(values.shape[-1], AIR_HU, values.dtype), out=out, casting="unsafe")


def check_hounsfield(sample: NDArray[Any], name: str) -> None:
    """Refuse intensities that no CT of lung has.

    A crop may be nearly all lung or all soft tissue, so no share of either is required.
    """
    sample = sample[np.isfinite(sample)]
    if not sample.size:
        raise InputError(f"{name} holds no finite values. Export it again.")

    def within(span: tuple[int, int], offset: int = 0) -> NDArray[Any]:
        return np.extract((sample > span[0] + offset) & (sample < span[1] + offset), sample)

    lowest, highest = sample.min(), sample.max()
    raised, sunken = within(_SOFT_TISSUE_HU, _OFFSET), within(_AERATED_HU, -_OFFSET)
    if raised.size > 0.02 * sample.size and within(_LUNG_HU).size < raised.size / 20:
        problem = "air lies near 0 and tissue near 1000, as if offset by 1024"
    elif sunken.size > 0.05 * sample.size and sunken.std() > 1:  # Padding is one value.
        problem = "lung lies far below -1000, as if the intercept had been applied twice"
    elif lowest > _LUNG_HU[1]:
        problem = "nothing is as dark as lung, as in a rescaled or windowed CT, an MRI or a mask"
    else:
        return
    raise InputError(
        f"{name} is not in Hounsfield units: its values run from {lowest:g} to {highest:g}, and "
        f"{problem}. Give the original CT, in which air is -1000 and water is 0."
    )
