"""A logistic regression on the logarithm of the nodule's diameter."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from sklearn.linear_model import LogisticRegression

from spicule.analysis.model_info import POSITIVE_LABELS, ModelInfo, RaterInfo
from spicule.cohorts.cohort import Cohort
from spicule.cohorts.table import read_cohort
from spicule.methods.outlined import read_outlined
from spicule.nodules.explanation import SIZE, AdditiveModel, Curve
from spicule.training.loop import Run

_KNOTS_MM = np.geomspace(1, 128, 29).round(2)


@dataclass(frozen=True)
class SizeAlone:
    """Rates a nodule by the mean of its two axes. The shipped outliner fills in for readers."""

    task: Literal["rating_outlined"] = "rating_outlined"

    def read(self, path: Path) -> Cohort:
        """Read a cohort table."""
        return read_cohort(path)

    def train(self, cohort: Cohort, run: Run, folder: Path) -> ModelInfo:
        """Fit the curve. It needs no network, so `folder` gets none."""
        nodules = read_outlined(cohort)
        cases = [nodule.case for nodule in nodules]
        logs = np.log([[nodule.subject.size.mean_axis_mm] for nodule in nodules])
        fitted = LogisticRegression(C=100).fit(logs, [case.malignant for case in cases])
        baseline = float(fitted.decision_function(logs).mean())
        pushes = fitted.decision_function(np.log(_KNOTS_MM)[:, None]) - baseline
        curve = Curve(knots=tuple(_KNOTS_MM), logits=tuple(pushes))
        rater = RaterInfo(
            label_source=cohort.label_source,
            positive_label=POSITIVE_LABELS[cohort.label_source],
            view=None,
            additive=AdditiveModel(baseline=baseline, curves={SIZE: curve}),
            training=run.record(cohort.table, (case.patient for case in cases), len(cases), {}),
        )
        return ModelInfo(method="size", rater=rater)
