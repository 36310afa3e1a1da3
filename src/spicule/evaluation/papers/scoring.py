"""Scoring one trial's test set, beside the trivial baselines."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from spicule.evaluation import scores
from spicule.evaluation.intervals import Bootstrap, Estimate
from spicule.evaluation.rating.baselines import chances_from_length
from spicule.evaluation.scores import Labels, Scores
from spicule.methods.batches import Rows
from spicule.methods.outlined import Outlined

MEASURES: dict[str, Callable[[Labels, Scores], float]] = {
    "auc": scores.auc,
    "accuracy": scores.accuracy,
    "sensitivity": scores.sensitivity,
    "specificity": scores.specificity,
}
FALSE_POSITIVE_RATES = np.linspace(0, 1, 51)


class Scorer:
    """Collects named scores of one test set, on the same resamples of its patients."""

    def __init__(self, patients: NDArray[np.str_]) -> None:
        self.scores: dict[str, Estimate] = {}
        self._bootstrap = Bootstrap(patients.tolist())

    def add(self, name: str, score: Callable[..., float], *columns: NDArray[np.generic]) -> None:
        """Score columns that have one value a test row. An undefined score is left out."""
        if found := self._bootstrap.estimate(lambda at: score(*(one[at] for one in columns))):
            self.scores[name] = found

    def classify(self, prefix: str, truth: Labels, chances: Scores) -> None:
        """Add the four usual scores."""
        for name, measure in MEASURES.items():
            self.add(prefix + name, measure, truth, chances)

    def against_diameter(self, truth: Labels, chances: Scores, diameter: Scores) -> None:
        """Add the model's scores, those of diameter alone, and their paired difference."""
        self.classify("", truth, chances)
        self.classify("diameter.", truth, diameter)
        self.add("gain", auc_gain, truth, chances, diameter)


def auc_gain(truth: Labels, first: Scores, second: Scores) -> float:
    """How much higher the first predictor's AUC is."""
    return scores.auc(truth, first) - scores.auc(truth, second)


def diameter_chances(nodules: Sequence[Outlined], train: Rows, test: Rows) -> Scores:
    """The test rows' probabilities from the readers' diameter alone, fitted on `train`."""
    sizes_mm = np.array([n.case.diameter_mm or n.subject.size.long_axis_mm for n in nodules])
    truth = np.array([nodule.case.malignant for nodule in nodules])
    return chances_from_length(sizes_mm[train], truth[train], sizes_mm[test])


def roc(truth: Labels, chances: Scores) -> tuple[float, ...]:
    """The sensitivity at each of `FALSE_POSITIVE_RATES`. Empty if a class is absent."""
    if truth.all() or not truth.any():
        return ()
    cuts = np.quantile(chances[~truth], 1 - FALSE_POSITIVE_RATES, method="higher")
    return (*(chances[truth] > cuts[:-1, None]).mean(axis=1).round(3).tolist(), 1.0)
