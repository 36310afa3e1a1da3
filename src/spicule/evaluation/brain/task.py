"""The test that `spicule evaluate` applies to a brain model."""

import csv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from spicule.cohorts.brain import TUMOURS, BrainCohort
from spicule.evaluation.brain.scores import BrainPrediction, baseline_calls, brain_scores
from spicule.evaluation.intervals import Estimate
from spicule.evaluation.page import Cell, Section, write_page
from spicule.evaluation.task import Setup
from spicule.methods.boxcaps.classify import classify
from spicule.reporting.table import as_text
from spicule.training.hardware import threads

_ROWS = {
    "accuracy": "Accuracy",
    **{
        f"{tumour}.{score}": f"{tumour.capitalize()}: {score}"
        for tumour in TUMOURS
        for score in ("sensitivity", "specificity")
    },
    "box.accuracy": "Accuracy of the box alone",
    "majority.accuracy": "Accuracy of the commonest type",
}


class BrainMetrics(BaseModel, frozen=True):
    """The format of a brain model's `metrics.json`."""

    format_version: Literal[1] = 1
    method: str
    description: str
    slices: int
    scores: dict[str, Estimate]

    def __str__(self) -> str:
        model, box = self.scores["accuracy"], self.scores["box.accuracy"]
        return (
            f"{self.description}\nAccuracy ({self.slices} slices): model {model}, box alone {box}"
        )


def score_table(models: Mapping[str, Callable[[str], Estimate | None]]) -> list[list[Cell]]:
    """A row for each score, and a column for each model."""
    rows: list[list[Cell]] = [["", *models]]
    return rows + [
        [title, *(score(name) for score in models.values())] for name, title in _ROWS.items()
    ]


@dataclass(frozen=True)
class BrainTask:
    """Classify each slice, given its tumour's box."""

    prediction: type[BrainPrediction] = BrainPrediction

    def predict(self, model: Path, test: BrainCohort) -> list[BrainPrediction]:
        """Run a model folder on every slice."""
        pictures = [one.read() for one in test.slices]
        found = zip(
            test.slices, pictures, classify(model, pictures, threads=threads()), strict=True
        )
        return [
            BrainPrediction(id=s.id, patient=s.patient, tumour=s.tumour, box=p.box, chances=chances)
            for s, p, chances in found
        ]

    def report(
        self, folds: dict[str, Sequence[BrainPrediction]], setup: Setup, folder: Path
    ) -> BrainMetrics:
        """Write the predictions and the page, and return the metrics."""
        rows, calls = [row for fold in folds.values() for row in fold], []
        for name, fold in folds.items():
            # Each fold's baselines learn from the other folds. A lone fold's learn from itself.
            known = [row for other in folds if other != name for row in folds[other]] or fold
            boxes, tumours = [row.box for row in known], [row.tumour for row in known]
            calls.append(baseline_calls(boxes, tumours, [row.box for row in fold]))
        scores = brain_scores(
            rows, {who: np.concatenate([c[who] for c in calls]) for who in calls[0]}
        )
        with (folder / "predictions.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            table.writerow(["fold", "id", "patient", "tumour", "called", *TUMOURS])
            for name, fold in folds.items():
                for row in fold:
                    texts = map(as_text, (name, row.id, row.patient, row.tumour, row.called))
                    table.writerow([*texts, *(round(row.chances[t], 6) for t in TUMOURS)])
        page = [Section("Tumour types", table=score_table({setup.method: scores.get}))]
        write_page(folder / "report.html", f"Evaluation of {setup.method}", setup.description, page)
        return BrainMetrics(
            method=setup.method, description=setup.description, slices=len(rows), scores=scores
        )


BRAIN = BrainTask()
