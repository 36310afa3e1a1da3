"""When the paper lowers its learning rate, and when it stops."""

import math
from collections.abc import Sequence

import numpy as np

_RATE = 0.01
_PATIENCE = 3
_WINDOW = 5


def plateau_rate(_done: float, losses: Sequence[float]) -> float:
    """0.01, divided by 5 whenever three epochs in a row bring no new lowest validation loss."""
    rate, best, waited = _RATE, math.inf, 0
    for loss in losses:
        best, waited = (loss, 0) if loss < best else (best, waited + 1)
        if waited == _PATIENCE:
            rate, waited = rate / 5, 0
    return rate


def has_converged(losses: Sequence[float]) -> bool:
    """Whether the last five epochs changed the loss, on average, by under 1% of its value.

    A rise counts as a change, so a loss that still swings has not converged.
    """
    changes = np.abs(np.diff(losses[-1 - _WINDOW :]))
    return len(changes) == _WINDOW and bool(changes.mean() < losses[-1] / 100)
