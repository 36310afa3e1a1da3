"""The trivial answers that a method has to beat."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from spicule.evaluation.rating.prediction import Prediction
from spicule.evaluation.scores import Labels, Scores

Folds = Mapping[str, Sequence[Prediction]]


def _splits(folds: Folds) -> list[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """Each fold's baseline learns from the other folds. A lone fold's learns from itself."""
    owner = np.repeat(np.arange(len(folds)), [len(fold) for fold in folds.values()])
    tests = [owner == index for index in np.unique(owner)]
    return [(~test if len(tests) > 1 else test, test) for test in tests]


def probability_baselines(folds: Folds) -> dict[str, NDArray[np.float64]]:
    """Probabilities from diameter alone, from a crop's depth alone, and from nothing."""
    rows = [row for fold in folds.values() for row in fold]
    truth = np.array([row.malignant for row in rows])
    lengths = {
        "diameter": np.array([row.diameter_mm for row in rows], np.float64),
        "depth": np.array([row.depth_mm for row in rows], np.float64),
    }
    lengths = {
        name: np.nan_to_num(mm, nan=np.nanmedian(mm))
        for name, mm in lengths.items()
        if np.isfinite(mm).mean() > 0.5
    }
    baselines = {name: np.empty(len(rows)) for name in (*lengths, "constant")}
    for train, test in _splits(folds):
        baselines["constant"][test] = truth[train].mean()
        for name, mm in lengths.items():
            baselines[name][test] = chances_from_length(mm[train], truth[train], mm[test])
    return baselines


def chances_from_length(known_mm: Scores, truth: Labels, asked_mm: Scores) -> Scores:
    """Probabilities from a logistic regression on the logarithm of one length."""
    if not 0 < truth.mean() < 1:
        return np.full(len(asked_mm), truth.mean())
    known, asked = (np.log(mm.clip(0.1))[:, None] for mm in (known_mm, asked_mm))
    return np.asarray(LogisticRegression(C=100).fit(known, truth).predict_proba(asked)[:, 1])


def median_baseline(folds: Folds, truth: NDArray[np.float64]) -> NDArray[np.float64]:
    """The best constant rating under absolute error. `truth` is NaN where unrated."""
    constant = np.full_like(truth, np.nan)
    for train, test in _splits(folds):
        if np.isfinite(truth[train]).any():
            constant[test] = np.nanmedian(truth[train])
    return constant
