"""The rater's examples: a nodule's slices, with every reader's ratings."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spicule.analysis.view import Subject, View, cut_view
from spicule.cohorts.cohort import Case
from spicule.methods.default.rater_network import LEVELS
from spicule.nodules.ratings import SCALES
from spicule.training.augment import random_jitter, vary_scanner
from spicule.training.loop import Batch


@dataclass(frozen=True, eq=False)
class Rated:
    """A nodule under the model's own outline.

    Attributes:
        votes: How many readers gave each level of each scale. A 3.5 is half a 3 and half a 4.
    """

    case: Case
    subject: Subject
    votes: NDArray[np.float32]

    @classmethod
    def of(cls, case: Case, subject: Subject) -> "Rated":
        """Count a case's ratings."""
        levels = np.arange(1, LEVELS + 1)
        gaps = (np.array(case.ratings(scale.name))[:, None] - levels for scale in SCALES)
        votes = [np.maximum(1 - np.abs(gap), 0).sum(axis=0) for gap in gaps]
        return cls(case, subject, np.array(votes, np.float32))


def rater_batch(nodules: list[Rated], view: View, random: np.random.Generator) -> Batch:
    """The arguments of `Member.loss`, with one random slice of each nodule."""
    single = view.model_copy(update={"slices": 1})
    views = [
        cut_view(nodule.subject, single, random_jitter(random, shift_mm=1, zoom=1.1))
        for nodule in nodules
    ]
    hu, outline, measures = (np.stack([one[name] for one in views]) for name in views[0])
    return (
        vary_scanner(hu, random),
        outline,
        measures + 0.06 * random.standard_normal(measures.shape, np.float32),
        np.array([nodule.case.malignant for nodule in nodules], np.float32),
        np.stack([nodule.votes for nodule in nodules]),
    )
