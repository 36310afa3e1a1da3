"""An experiment's results, as a small file to which later runs add folds or repeats."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, JsonValue, ValidationError
from scipy import stats

from spicule.errors import InputError
from spicule.evaluation.intervals import Estimate

ENOUGH_REPEATS = 5
"""Fewer say too little about their own spread, and keep the mean of their own intervals."""


class Example(BaseModel, frozen=True):
    """A test nodule to show, with what was predicted of it and what is known."""

    nodule: str
    predicted: dict[str, float]
    known: dict[str, float]


class Trial(BaseModel, frozen=True):
    """One fold or one bootstrap split. Its intervals resample its test patients.

    Attributes:
        scores: Those that are defined on its test set.
        facts: Counts and timings, which have no interval.
        curves: Sensitivity at evenly spaced false positive rates, or a histogram.
        chances: Each test nodule's probability, where other methods are to be compared with it.
    """

    scores: dict[str, Estimate]
    facts: dict[str, float] = {}
    curves: dict[str, tuple[float, ...]] = {}
    examples: tuple[Example, ...] = ()
    chances: dict[str, float] = {}


class Record(BaseModel, frozen=True):
    """An experiment at one size.

    Attributes:
        cohort: The start of the SHA-256 of the cohort's table.
        spicule_version: The release that ran it. 0.1.0 did not write its own.
        design: Whether its trials test on disjoint patients, or on overlapping draws.
    """

    format_version: Literal[1] = 1
    spicule_version: str = "0.1.0"
    experiment: str
    width: int
    design: Literal["folds", "repeats"]
    cohort: str
    settings: dict[str, JsonValue]
    trials: dict[str, Trial] = {}

    @property
    def file_name(self) -> str:
        """Its name within a folder of results."""
        return f"{self.experiment}.width-{self.width}.json"

    def score(self, name: str) -> Estimate | None:
        """The mean of a score over the trials that have it, with its 95% interval."""
        found = [trial.scores[name] for trial in self.trials.values() if name in trial.scores]
        if not found:
            return None
        if self.design == "folds":
            return combine(found, [1 / len(found)] * len(found))
        if len(found) >= ENOUGH_REPEATS:
            return over_repeats([one.value for one in found])
        low, value, high = np.mean([(one.low, one.value, one.high) for one in found], axis=0)
        return Estimate(value=value, low=low, high=high)

    def fact(self, name: str) -> list[float]:
        """A fact of each trial that has it."""
        return [trial.facts[name] for trial in self.trials.values() if name in trial.facts]


def over_repeats(values: Sequence[float]) -> Estimate:
    """The mean of two or more repeats, with Student's interval. No score is beyond -1 to 1."""
    mean, half = float(np.mean(values)), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return Estimate(value=mean, low=max(mean - half, -1), high=min(mean + half, 1))


def combine(estimates: Sequence[Estimate], weights: Sequence[float]) -> Estimate:
    """A weighted sum of independent estimates. Their margins add in quadrature, side by side."""
    scaled = np.array([(e.low, e.value, e.high) for e in estimates]) * np.array(weights)[:, None]
    low, value, high = np.where(np.array(weights)[:, None] < 0, scaled[:, ::-1], scaled).T
    total = float(value.sum())
    below, above = (float(np.linalg.norm(bound - value)) for bound in (low, high))
    return Estimate(value=total, low=total - below, high=total + above)


def read_record(path: Path) -> Record:
    """Read one result file."""
    try:
        return Record.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(
            f"{path} is not a result of `spicule reproduce`, or is damaged. "
            "Move it, or choose another output folder."
        ) from error


def read_records(folder: Path, experiments: Sequence[str]) -> list[Record]:
    """The results in a folder: the widest first, and then in the order of `experiments`."""
    paths = [path for name in experiments for path in folder.glob(f"{name}.width-*.json")]
    return sorted(map(read_record, paths), key=lambda record: -record.width)
