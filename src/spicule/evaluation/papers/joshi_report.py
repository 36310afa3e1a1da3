"""The tables and figures of Joshi et al., ours beside theirs."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from spicule.cohorts.cohort import Cohort
from spicule.evaluation.intervals import Estimate
from spicule.evaluation.page import COLOURS, Cell, Section
from spicule.evaluation.papers.gallery import gallery
from spicule.evaluation.papers.joshi_study import DEFAULT
from spicule.evaluation.papers.records import Record
from spicule.evaluation.papers.scoring import FALSE_POSITIVE_RATES, MEASURES
from spicule.methods.joshi.phases import EPOCHS
from spicule.nodules.ratings import ATTRIBUTES

_TITLES = {scale.name: scale.title for scale in ATTRIBUTES}

# The paper's Tables 4, 5 and 7. Attributes are in our order, which is LIDC's.
_AUC_AND_ACCURACY = {
    "full": (0.91, 0.891),
    "ratio-4": (0.889, 0.894),
    "ratio-5": (0.854, 0.824),
    "baseline-1": (0.782, 0.736),
    "baseline-8": (0.822, 0.813),
    "baseline-16": (0.76, 0.798),
    "variant-1": (0.803, 0.789),
    "variant-8": (0.878, 0.845),
    "variant-16": (0.835, 0.812),
}
_DECIDED = (0.94, 0.917)
_ATTRIBUTES = {
    "auc": {
        "full": (0.702, 0.964, 0.903, 0.76, 0.816, 0.775, 0.823, 0.882),
        "ratio-4": (0.582, 0.875, 0.84, 0.523, 0.703, 0.607, 0.74, 0.729),
        "ratio-5": (0.464, 0.74, 0.62, 0.458, 0.573, 0.399, 0.332, 0.548),
        "variant-1": (0.645, 0.937, 0.824, 0.72, 0.734, 0.689, 0.721, 0.76),
        "variant-8": (0.632, 0.95, 0.853, 0.65, 0.79, 0.738, 0.812, 0.812),
        "variant-16": (0.66, 0.941, 0.868, 0.715, 0.782, 0.724, 0.808, 0.80),
    },
    "accuracy": {
        "full": (0.668, 0.973, 0.915, 0.664, 0.796, 0.743, 0.814, 0.822),
        "ratio-4": (0.574, 0.893, 0.813, 0.552, 0.723, 0.641, 0.703, 0.745),
        "ratio-5": (0.431, 0.701, 0.639, 0.424, 0.585, 0.406, 0.387, 0.512),
        "variant-1": (0.623, 0.952, 0.856, 0.67, 0.703, 0.654, 0.743, 0.682),
        "variant-8": (0.615, 0.946, 0.869, 0.632, 0.729, 0.687, 0.792, 0.746),
        "variant-16": (0.655, 0.958, 0.843, 0.657, 0.722, 0.699, 0.786, 0.74),
    },
}
_ERRORS = (0.75, 0.02, 0.55, 0.55, 0.71, 0.60, 0.61, 0.42, 0.53)


def joshi_sections(records: Sequence[Record], cohort: Cohort | None) -> dict[str, Section]:
    """The page's sections, by name. The gallery's pictures need the cohort."""
    sections = {
        "malignancy": _malignancy(records),
        "decided": _decided(records),
        "roc": Section("ROC curve (Figure 2)", "The mean over the folds.", figure=_roc(records[0])),
        "attribute-auc": _classes(records, "auc", "AUC"),
        "attribute-accuracy": _classes(records, "accuracy", "accuracy"),
        "errors": _errors(records),
        "phases": _phases(records),
        "epochs": _epochs(records),
    }
    if regressed := [record for record in records if record.experiment == "regression"]:
        sections["gallery"] = _gallery(regressed[0], cohort)
    return sections


def _size(record: Record) -> list[Cell]:
    return [
        record.experiment,
        None if record.experiment == DEFAULT else record.width,
        len(record.trials),
    ]


def _one_per_fold_set(records: Sequence[Record]) -> list[Record]:
    return list({tuple(record.trials): record for record in records}.values())


def _malignancy(records: Sequence[Record]) -> Section:
    table: list[list[Cell]] = [
        ["Experiment", "Width", "Folds", "Paper: AUC, accuracy", "AUC", "Accuracy"]
    ]
    table[0] += ["Sensitivity", "Specificity", "AUC less diameter's"]
    for record in records:
        paper = ", ".join(f"{x:.3f}" for x in _AUC_AND_ACCURACY.get(record.experiment, ()))
        table.append([*_size(record), paper or None, *map(record.score, (*MEASURES, "gain"))])
    for record in _one_per_fold_set(records):
        scores = (record.score(f"diameter.{name}") for name in MEASURES)
        table.append(["diameter alone", None, len(record.trials), None, *scores, None])
    return Section("Malignancy (Tables 4 and 5)", table=table)


def _decided(records: Sequence[Record]) -> Section:
    table: list[list[Cell]] = [["Experiment", "Width", "Folds", "AUC", "Accuracy"]]
    table.append(["paper", None, None, *(f"{x:.3f}" for x in _DECIDED)])
    chosen = [record for record in records if record.experiment in ("full", DEFAULT)]
    names = ("auc", "accuracy")
    table += [[*_size(record), *(record.score(f"decided.{n}") for n in names)] for record in chosen]
    for record in _one_per_fold_set(chosen):
        scores = (record.score(f"decided.diameter.{name}") for name in names)
        table.append(["diameter alone", None, len(record.trials), *scores])
    return Section("Without the nodules whose mean rating is 3", table=table)


def _brief(score: Estimate | None) -> str:
    if score is None:
        return "\N{EN DASH}"
    return f"{score.value:.2f}±{max(score.high - score.value, score.value - score.low):.2f}"


def _classes(records: Sequence[Record], measure: str, title: str) -> Section:
    papers = _ATTRIBUTES[measure]
    table: list[list[Cell]] = [["Experiment", "Width", "Folds", *_TITLES.values()]]
    chosen = [record for record in records if record.experiment in papers]
    for record in chosen:
        pairs = zip(_TITLES, papers[record.experiment], strict=True)
        cells = (f"{_brief(record.score(f'{n}.{measure}'))} / {paper:.2f}" for n, paper in pairs)
        table.append([*_size(record), *cells])
    for record in _one_per_fold_set(chosen) if measure == "accuracy" else ():
        cells = (_brief(record.score(f"{name}.majority")) for name in _TITLES)
        table.append(["commoner class", None, len(record.trials), *cells])
    text = "Each cell is ours, with the wider side of its interval, and then the paper's."
    return Section(f"Attribute {title} (Tables 4 and 5)", text, table)


def _errors(records: Sequence[Record]) -> Section:
    chosen = [record for record in records if record.score("mean.error")]
    columns = [
        (r, "error", r.experiment if r.experiment == DEFAULT else f"regression, width {r.width}")
        for r in chosen
    ]
    columns += [(record, "constant", "always the median") for record in _one_per_fold_set(chosen)]
    table: list[list[Cell]] = [
        ["", "Paper", *(f"{title}, {len(r.trials)} fold(s)" for r, _, title in columns)]
    ]
    for (name, title), paper in zip((_TITLES | {"mean": "Mean"}).items(), _ERRORS, strict=True):
        table.append([title, f"{paper:.2f}", *(r.score(f"{name}.{who}") for r, who, _ in columns)])
    return Section("Mean absolute error of the ratings (Table 7)", table=table)


def _phases(records: Sequence[Record]) -> Section:
    table: list[list[Cell]] = [["Experiment", "Width", "Folds"]]
    table[0] += [f"Phase {number}" for number in range(1, len(EPOCHS) + 1)]
    for record in (record for record in records if record.experiment == "full"):
        table.append([*_size(record), *(record.score(f"{phase}.auc") for phase in EPOCHS)])
    text = "The test AUC for malignancy after each phase. It is only watched, and chooses nothing."
    return Section("What each phase adds", text, table)


def _epochs(records: Sequence[Record]) -> Section:
    table: list[list[Cell]] = [["Experiment", "Width", "Folds"]]
    table[0] += [f"Phase {n} (at most {limit})" for n, limit in enumerate(EPOCHS.values(), 1)]
    for record in (record for record in records if record.experiment != DEFAULT):
        counts = (", ".join(f"{n:g}" for n in record.fact(f"epochs.{phase}")) for phase in EPOCHS)
        table.append([*_size(record), *(count or None for count in counts)])
    return Section("Epochs until the stopping rule ended each phase, by fold", table=table)


def _roc(record: Record) -> Figure:
    figure = Figure((4.2, 4.2), layout="constrained")
    axes = figure.subplots(subplot_kw={"aspect": 1})
    axes.plot([0, 1], [0, 1], color="#ccc", linewidth=1)
    names = {"model": (f"{record.experiment}, width {record.width}", "auc")}
    names["diameter"] = ("diameter alone", "diameter.auc")
    for (who, (label, score)), colour in zip(names.items(), COLOURS, strict=False):
        if curves := [trial.curves[who] for trial in record.trials.values() if trial.curves[who]]:
            points = [0, *FALSE_POSITIVE_RATES], [0, *np.mean(curves, axis=0)]
            axes.plot(*points, color=colour, label=f"{label}: {_brief(record.score(score))}")
            axes.legend(
                loc="lower right", frameon=False, title=f"AUC, {len(record.trials)} fold(s)"
            )
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity")
    return figure


def _gallery(record: Record, cohort: Cohort | None) -> Section:
    examples, captions = next(iter(record.trials.values())).examples, []
    titles = {"malignant": "Malignant"} | _TITLES
    table: list[list[Cell]] = [["Nodule", *titles.values()]]
    for number, one in enumerate(examples, 1):
        called = one.predicted["malignant"] > 0.5
        verdict = "rightly" if called == one.known["malignant"] else "wrongly"
        captions.append(f"{number}: {verdict}\n{'malignant' if called else 'benign'}")
        pairs = ((one.predicted.get(name, np.nan), one.known.get(name, np.nan)) for name in titles)
        table.append([number, *(f"{ours:.1f} / {known:.1f}" for ours, known in pairs)])
    text = (
        f"Test nodules of the regression model at width {record.width}: the first of each kind "
        "among those with the most readers. Each cell is the prediction, then the readers' mean."
    )
    figure = gallery(cohort, examples, captions) if cohort and examples else None
    return Section("Examples (Figure 3 and Table 6)", text, table, figure)
