"""What the one evaluator needs to know about a kind of test."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel

from spicule.cohorts.splits import Patients

C = TypeVar("C", bound=Patients, contravariant=True)
P = TypeVar("P", bound=BaseModel)

_TASKS = {
    "brain": "brain.task:BRAIN",
    "detection": "detection.task:DETECTION",
    "rating": "rating.task:FROM_POINT",
    "rating_outlined": "rating.task:FROM_OUTLINE",
}


@dataclass(frozen=True)
class Setup:
    """How the predictions were made.

    Attributes:
        description: One sentence: the split, or the patients left out of a given model's test.
    """

    method: str
    description: str


class Task(Protocol[C, P]):
    """Predicts on held-out patients, and scores the predictions of all folds together."""

    @property
    def prediction(self) -> type[P]:
        """The record of one prediction, in which finished folds are stored."""

    def predict(self, model: Path, test: C) -> list[P]:
        """Run a model folder on `test`."""

    def report(self, folds: dict[str, Sequence[P]], setup: Setup, folder: Path) -> BaseModel:
        """Write `predictions.csv` and `report.html`, and return the metrics."""


def find_task(name: str) -> Task[Any, Any]:
    """The test that a method names."""
    task: Task[Any, Any] = resolve_name(f"spicule.evaluation.{_TASKS[name]}")
    return task
