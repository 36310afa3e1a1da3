"""The paper's inputs and labels, and its fully and partly annotated sets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from spicule.analysis.view import STILL, Subject, cut_view
from spicule.methods.batches import Rows
from spicule.methods.joshi.network import VIEW
from spicule.methods.outlined import Outlined
from spicule.nodules.ratings import ATTRIBUTES
from spicule.training.augment import random_jitter

THRESHOLDS = np.array([5 if scale.name == "calcification" else 3 for scale in ATTRIBUTES])
"""Table 3: an attribute is present when the readers' mean exceeds its threshold."""

SPANS = np.array([scale.top - 1 for scale in ATTRIBUTES])

_SHIFT_MM = 1.0
_MAX_CLASS_WEIGHT = 10


@dataclass(frozen=True, eq=False)
class Examples:
    """Nodules with their labels.

    Attributes:
        ratings: The readers' means, (nodules, 8); NaN where unrated.
    """

    subjects: Sequence[Subject]
    malignant: NDArray[np.bool_]
    ratings: NDArray[np.float64]
    patients: NDArray[np.str_]

    @classmethod
    def of(cls, nodules: Sequence[Outlined]) -> "Examples":
        """Gather each nodule's labels."""
        cases = [nodule.case for nodule in nodules]
        return cls(
            [nodule.subject for nodule in nodules],
            np.array([case.malignant for case in cases]),
            np.array([[case.mean_rating(scale.name) for scale in ATTRIBUTES] for case in cases]),
            np.array([case.patient for case in cases]),
        )

    def cubes(self, rows: Rows, random: np.random.Generator | None = None) -> NDArray[np.float32]:
        """The network's input for some nodules: as they lie, or turned and shifted at `random`."""
        cubes = []
        for row in rows:
            jitter = random_jitter(random, shift_mm=_SHIFT_MM) if random else STILL
            cubes.append(cut_view(self.subjects[row], VIEW, replace(jitter, mirrored=False))["hu"])
        return np.stack(cubes)


def fully_annotated(
    examples: Examples, rows: Rows, ratio: int, random: np.random.Generator
) -> Rows:
    """Draw the nodules whose attributes may be seen: one for every `ratio` others.

    Where the cohort rates fewer than that, they are all drawn.
    """
    rated = rows[np.isfinite(examples.ratings[rows]).any(axis=1)]
    return np.sort(random.permutation(rated)[: len(rows) // (ratio + 1)])


def class_weights(ratings: NDArray[np.float64], training: Rows) -> NDArray[np.float32]:
    """For each rating, the weight that balances its attribute's two classes. 0 where unrated."""
    sides = np.stack([ratings <= THRESHOLDS, ratings > THRESHOLDS])
    counts = sides[:, training].sum(axis=1, keepdims=True)
    # Without a ceiling, the handful of nodules that hold air or fat would swamp the loss.
    weights = np.minimum(counts.mean(axis=0) / counts.clip(1), _MAX_CLASS_WEIGHT)
    return np.asarray((sides * weights).sum(axis=0), np.float32)
