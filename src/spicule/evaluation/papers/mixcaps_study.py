"""The lung experiments of the MIXCAPS paper, under its own split and under one by patient."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor

from spicule.cohorts.cohort import Cohort
from spicule.errors import InputError
from spicule.evaluation.papers.records import Example, Trial
from spicule.evaluation.papers.scoring import Scorer, auc_gain, diameter_chances
from spicule.evaluation.papers.study import Options, Study
from spicule.evaluation.scores import Scores
from spicule.methods.batches import Rows, in_batches
from spicule.methods.mixcaps.method import Mixcaps, Patches, is_clear
from spicule.methods.mixcaps.network import MixcapsNetwork
from spicule.methods.mixture import posterior
from spicule.methods.outlined import Outlined, read_outlined
from spicule.training.loop import Run

VARIANTS = {
    "mixcaps": Mixcaps(),
    "capsules": Mixcaps(experts=1),
    "cnn-mixture": Mixcaps(expert="cnn"),
    "cnn": Mixcaps(expert="cnn", experts=1),
}
SPLITS = ("by-reading", "by-patient")
EXPERIMENTS = tuple(f"{variant}.{split}" for split in SPLITS for variant in VARIANTS)
DISTILLED = "mixcaps.by-patient"
FEATURES = ("volume", "diameter", "x", "y")
REPEATS = 200

_STUDENT = Mixcaps(expert="cnn", experts=1, width=8)


def mixcaps_study(path: Path, options: Options) -> Study:
    """The experiments on a cohort's clear nodules, with each reading as a sample."""
    cohort, width = Mixcaps().read(path), options.width or Mixcaps().width
    methods = {name: replace(VARIANTS[name.partition(".")[0]], width=width) for name in EXPERIMENTS}
    return Study(
        table=cohort.table,
        width=width,
        design="repeats",
        trials=[str(repeat) for repeat in range(options.trials or REPEATS)],
        experiments={name: asdict(method) for name, method in methods.items()},
        run=_Trials(replace(cohort, cases=tuple(filter(is_clear, cohort.cases))), methods).run,
    )


def bootstrap_split(units: NDArray[np.generic], random: np.random.Generator) -> tuple[Rows, Rows]:
    """Draw as many units as there are, with replacement, to train on. Test on those never drawn."""
    names, owners = np.unique(units, return_inverse=True)
    if len(names) < 2:
        raise InputError(
            "One patient cannot be split into training and test. Give a larger cohort."
        )
    while True:
        drawn = np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))
        if not drawn.all():
            return np.repeat(np.arange(len(units)), drawn[owners]), np.flatnonzero(
                drawn[owners] == 0
            )


@dataclass(frozen=True, eq=False)
class _Trials:
    cohort: Cohort
    methods: dict[str, Mixcaps]

    @cached_property
    def readings(self) -> list[Outlined]:
        return read_outlined(self.cohort, each_reader=True)

    @cached_property
    def patches(self) -> Patches:
        return Patches.of(self.readings)

    def run(self, experiment: str, repeat: str, run: Run) -> Trial:
        readings, patches, method = self.readings, self.patches, self.methods[experiment]
        patients, nodules = np.array([(r.case.patient, r.case.id) for r in readings]).T
        # Every model gets the same split in a repeat, and every repeat other initial weights.
        run = replace(run, seed=int(run.random(f"repeat {repeat}").integers(2**31)))
        units = patients if experiment.endswith("by-patient") else np.arange(len(readings))
        train, test = bootstrap_split(units, run.random("split"))
        network = method.fit(patches, train, run)
        truth, chances = patches.malignant[test], expit(patches.logits(network, test))
        scorer = Scorer(patients[test])
        scorer.against_diameter(truth, chances, diameter_chances(readings, train, test))
        leaked = float(np.isin(nodules[test], nodules[train]).mean())
        facts = {"trained": len(set(train)), "tested": len(test), "leaked": round(leaked, 4)}
        if experiment == DISTILLED:
            facts |= self._cost("", network, test)
            for name, teacher in (("student", network), ("untaught", None)):
                small = _STUDENT.fit(patches, train, run.within(name), teacher=teacher)
                answers = expit(patches.logits(small, test))
                scorer.classify(f"{name}.", truth, answers)
                scorer.add(f"{name}.loss", auc_gain, truth, chances, answers)
                facts |= self._cost(f"{name}.", small, test)
        if method.experts == 1:
            return Trial(scores=scorer.scores, facts=facts)

        def shares(planes: Tensor) -> tuple[Tensor, Tensor]:
            weights, outputs = network.mixture.opinions([planes])
            return weights, posterior(weights, outputs)

        gate, after = in_batches(shares, test, patches)
        return _with_gate(scorer, facts, [readings[row] for row in test], gate, after)

    def _cost(self, prefix: str, network: MixcapsNetwork, rows: Rows) -> dict[str, float]:
        """A network's size, and the readings that it rates in a second of processor time."""
        start = time.process_time()
        self.patches.logits(network, rows)
        speed = len(rows) / max(time.process_time() - start, 1e-3)
        size = sum(weights.numel() for weights in network.parameters())
        return {f"{prefix}weights": size, f"{prefix}speed": round(speed)}


def _with_gate(
    scorer: Scorer,
    facts: dict[str, float],
    readings: Sequence[Outlined],
    gate: NDArray[np.float32],
    after: NDArray[np.float32],
) -> Trial:
    sizes = [(r.subject.size.volume_mm3, r.subject.size.long_axis_mm) for r in readings]
    columns = np.column_stack([sizes, [reading.case.center_lps[:2] for reading in readings]]).T
    features = dict(zip(FEATURES, columns, strict=True))
    # Experts have no order of their own. The first is the one that leans to the larger nodules.
    first = int(np.argmax((features["diameter"] - features["diameter"].mean()) @ gate))
    weight = gate[:, first].astype(np.float64)
    for name, values in features.items():
        scorer.add(f"gate.{name}", _correlation, weight, values)
    scorer.add("gate.mean", np.mean, weight)
    scorer.add("gate.chosen", np.mean, weight > 0.5)
    scorer.add("gate.posterior", np.mean, after[:, first].astype(np.float64))
    shown = np.argsort(weight)[(np.array([0.05, 0.35, 0.65, 0.95]) * len(weight)).astype(int)]
    examples = [
        Example(
            nodule=readings[row].case.id,
            predicted={"gate": round(weight[row], 2)},
            known={name: round(features[name][row], 1) for name in ("volume", "diameter")},
        )
        for row in shown
    ]
    histogram = np.histogram(weight, 10, (0, 1))[0] / len(weight)
    curves = {"gate": tuple(histogram.round(3).tolist())}
    return Trial(scores=scorer.scores, facts=facts, curves=curves, examples=tuple(examples))


def _correlation(first: Scores, second: Scores) -> float:
    """Pearson's, or NaN if either is constant."""
    first, second = first - first.mean(), second - second.mean()
    spread = math.sqrt((first @ first) * (second @ second))
    return float(first @ second) / spread if spread > 1e-12 else math.nan
