"""The experiments of Joshi et al.: Tables 4 to 7, and the default method on the same ratings."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor

from spicule.cohorts.cohort import Case, Cohort
from spicule.cohorts.splits import make_folds
from spicule.evaluation import scores
from spicule.evaluation.evaluate import run_fold
from spicule.evaluation.intervals import known_mean
from spicule.evaluation.papers.records import Example, Trial
from spicule.evaluation.papers.scoring import MEASURES, Scorer, diameter_chances, roc
from spicule.evaluation.papers.study import Options, Study
from spicule.evaluation.scores import Labels, Scores
from spicule.methods.batches import Rows, in_batches
from spicule.methods.joshi.examples import SPANS, THRESHOLDS, Examples
from spicule.methods.joshi.method import Joshi
from spicule.methods.joshi.network import JoshiNetwork
from spicule.methods.outlined import Outlined, read_outlined
from spicule.methods.registry import find_method
from spicule.nodules.ratings import ATTRIBUTES, INDETERMINATE
from spicule.training.loop import Run

_FULL = Joshi(attributes="classification")
VARIANTS = {
    "full": _FULL,
    "ratio-4": replace(_FULL, ratio=4),
    "ratio-5": replace(_FULL, ratio=5),
    **{f"baseline-{n}": replace(_FULL, streams=(n,), attributes="none") for n in _FULL.streams},
    **{f"variant-{n}": replace(_FULL, streams=(n,)) for n in _FULL.streams},
    "regression": Joshi(),
}
DEFAULT = "default-quarter"
EXPERIMENTS = (*VARIANTS, DEFAULT)

_NAMES = [scale.name for scale in ATTRIBUTES]
_GALLERY = {(False, False): 2, (True, True): 2, (False, True): 1, (True, False): 1}
"""Figure 3: how many nodules of each (truth, call) it shows."""


def joshi_study(path: Path, options: Options) -> Study:
    """The experiments on a cohort, by its own folds or else five."""
    cohort, width = _FULL.read(path), options.width or _FULL.width
    trials = _Trials(cohort, make_folds(cohort, seed=options.seed), width)
    settings = {name: asdict(replace(method, width=width)) for name, method in VARIANTS.items()}
    return Study(
        table=cohort.table,
        width=width,
        design="folds",
        trials=list(trials.folds),
        experiments=settings | {DEFAULT: {"ratio": _FULL.ratio}},
        run=trials.run,
    )


@dataclass(frozen=True, eq=False)
class _Trials:
    cohort: Cohort
    folds: dict[str, list[str]]
    width: int

    @cached_property
    def nodules(self) -> list[Outlined]:
        return read_outlined(self.cohort)

    @cached_property
    def examples(self) -> Examples:
        return Examples.of(self.nodules)

    def run(self, experiment: str, fold: str, run: Run) -> Trial:
        examples = self.examples
        tested = np.isin(examples.patients, self.folds[fold])
        train, test = np.flatnonzero(~tested), np.flatnonzero(tested)
        method = replace(VARIANTS.get(experiment, Joshi()), width=self.width)
        sets = method.split(examples, train, run)
        shown = np.concatenate([sets.full, sets.held_full])
        facts = {"trained": len(train), "annotated": len(shown), "tested": len(test)}
        truth, ratings = examples.malignant[test], examples.ratings[test]
        after: dict[str, tuple[Scores, Scores]] = {}
        if experiment == DEFAULT:
            chances, attributes = self._default(fold, shown, test, run)
        else:
            _, epochs = method.fit(
                examples, train, run, lambda phase, net: after.update({phase: self._ask(net, test)})
            )
            facts |= {f"epochs.{phase}": count for phase, count in epochs.items()}
            chances, attributes = after["branch"]
            if method.attributes == "regression":
                attributes = 1 + attributes.clip(0, 1) * SPANS

        cases = [self.nodules[row].case for row in test]
        diameter = diameter_chances(self.nodules, train, test)
        scorer = Scorer(examples.patients[test])
        scorer.against_diameter(truth, chances, diameter)
        for phase, (then, _) in after.items():
            scorer.add(f"{phase}.auc", scores.auc, truth, then)
        _score_decided(scorer, cases, truth, {"": chances, "diameter.": diameter})
        gallery: tuple[Example, ...] = ()
        if len(shown) > 1 and method.attributes == "classification":
            _score_classes(scorer, ratings, expit(attributes), examples.ratings[shown])
        elif len(shown) > 1:
            _score_errors(scorer, ratings, attributes, examples.ratings[shown])
            gallery = _gallery(cases, truth, chances, attributes)
        curves = {"model": roc(truth, chances), "diameter": roc(truth, diameter)}
        kept = {case.id: round(one, 5) for case, one in zip(cases, chances.tolist(), strict=True)}
        return Trial(
            scores=scorer.scores,
            facts=dict(facts),
            curves=curves,
            examples=gallery,
            chances=kept if experiment == "full" else {},
        )

    def _ask(self, network: JoshiNetwork, rows: Rows) -> tuple[Scores, Scores]:
        """A network's probabilities of malignancy, and its attribute outputs."""

        def forward(hu: Tensor) -> tuple[Tensor, Tensor]:
            features, guide = network.maps(hu)
            return network.logit(features, guide), network.scores(guide)

        logits, outputs = in_batches(forward, rows, lambda at: [self.examples.cubes(at)])
        return expit(logits.astype(float)), outputs.astype(float)

    def _default(self, fold: str, shown: Rows, test: Rows, run: Run) -> tuple[Scores, Scores]:
        """Train the default method, which sees the attributes of the `shown` nodules only."""
        rated = {self.nodules[row].case.id for row in shown}
        train = self.cohort.without(self.folds[fold])
        cases = tuple(case if case.id in rated else _unrated(case) for case in train.cases)
        method, tested = find_method("default"), self.cohort.of(self.folds[fold])
        found = {p.nodule: p for p in run_fold(method, replace(train, cases=cases), tested, run)}
        predictions = [found[self.nodules[row].case.id] for row in test]
        ratings = [[one.ratings.get(name, np.nan) for name in _NAMES] for one in predictions]
        return np.array([one.probability for one in predictions]), np.array(ratings)


def _unrated(case: Case) -> Case:
    readings = (
        replace(one, ratings={k: v for k, v in one.ratings.items() if k not in _NAMES})
        for one in case.readings
    )
    return replace(case, readings=tuple(readings))


def _where(measure: Callable[..., float]) -> Callable[..., float]:
    """A score of only the rows that a first column marks."""
    return lambda keep, *columns: measure(*(column[keep] for column in columns))


def _score_decided(
    scorer: Scorer, cases: Sequence[Case], truth: Labels, predictors: dict[str, Scores]
) -> None:
    decided = np.array([abs(c.mean_rating("malignancy") - INDETERMINATE) > 1e-9 for c in cases])
    for who, chances in predictors.items():
        for name in ("auc", "accuracy"):
            scorer.add(f"decided.{who}{name}", _where(MEASURES[name]), decided, truth, chances)


def _score_classes(scorer: Scorer, ratings: Scores, chances: Scores, shown: Scores) -> None:
    majority = (shown > THRESHOLDS).sum(axis=0) > (shown <= THRESHOLDS).sum(axis=0)
    for index, name in enumerate(_NAMES):
        rated, truth = np.isfinite(ratings[:, index]), ratings[:, index] > THRESHOLDS[index]
        constant = np.full(len(truth), float(majority[index]))
        scorer.add(f"{name}.auc", _where(scores.auc), rated, truth, chances[:, index])
        scorer.add(f"{name}.accuracy", _where(scores.accuracy), rated, truth, chances[:, index])
        scorer.add(f"{name}.majority", _where(scores.accuracy), rated, truth, constant)


def _score_errors(scorer: Scorer, ratings: Scores, predicted: Scores, shown: Scores) -> None:
    median = np.array([np.nanmedian(one) if np.isfinite(one).any() else np.nan for one in shown.T])
    # A nodule that the model did not find counts as if it had answered the constant.
    answers = {"error": np.where(np.isnan(predicted), median, predicted), "constant": median}
    for who, answer in answers.items():
        errors = np.abs(answer - ratings)
        for name, column in zip(_NAMES, errors.T, strict=True):
            scorer.add(f"{name}.{who}", known_mean, column)
        scorer.add(f"mean.{who}", known_mean, errors)


def _gallery(
    cases: Sequence[Case], truth: Labels, chances: Scores, ratings: NDArray[np.float64]
) -> tuple[Example, ...]:
    """The first nodules of each kind, among those that the most readers rated."""
    order = np.argsort([-case.readers for case in cases], kind="stable")
    rows = [
        row
        for (malignant, called), count in _GALLERY.items()
        for row in order[((truth == malignant) & ((chances > 0.5) == called))[order]][:count]
    ]

    def named(malignant: float, values: Sequence[float]) -> dict[str, float]:
        pairs = zip(("malignant", *_NAMES), (malignant, *values), strict=True)
        return {name: round(float(value), 2) for name, value in pairs if np.isfinite(value)}

    return tuple(
        Example(
            nodule=cases[row].id,
            predicted=named(chances[row], ratings[row]),
            known=named(truth[row], [cases[row].mean_rating(name) for name in _NAMES]),
        )
        for row in rows
    )
