"""The model card's checks of the default method, each with the patient left out of training.

spicule evaluate DATA/lidc-nodules -o CV --method default
python benchmarks/whole_scans.py DATA -o WHOLE
python benchmarks/default_checks.py DATA CV WHOLE > results/default-checks.json
"""

import argparse
import json
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import xlrd
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from scipy.stats import spearmanr

from spicule.analysis.model import load_model
from spicule.analysis.pipeline import analyze_marks
from spicule.cohorts.outlines import reference_outline
from spicule.cohorts.subjects import with_scans
from spicule.cohorts.table import read_cohort
from spicule.evaluation.intervals import Bootstrap
from spicule.evaluation.rating.prediction import Prediction
from spicule.evaluation.scores import auc, calibration_error
from spicule.imaging.grid import Grid
from spicule.imaging.scan import Scan
from spicule.methods.train import WORK
from spicule.nodules.finding import Finding, NoduleType, measure_solid_part
from spicule.nodules.lung_rads import lung_rads
from spicule.nodules.mark import Mark
from spicule.nodules.measure import measure
from spicule.nodules.outline import dice
from spicule.nodules.ratings import ATTRIBUTES
from spicule.results import Flag


def column(rows, value):
    return np.array([value(row) for row in rows])


def explanation(rows, models):
    """How much the named parts carry, and which way each attribute acts."""
    rows = [row for row in rows if row.found]
    bootstrap = Bootstrap(column(rows, lambda row: row.patient))
    logit = column(rows, lambda row: sum(row.parts.values()))
    image = column(rows, lambda row: row.parts["image"])
    curves = [model.rater.info.additive.curves for model in models]
    directions = {}
    for scale in ATTRIBUTES:
        ratings = column(rows, lambda row, name=scale.name: row.ratings[name])
        readers = column(rows, lambda row, name=scale.name: row.truth[name])
        suspicion = column(rows, lambda row: row.truth["malignancy"])
        directions[scale.name] = {
            "rise_by_fold": [round(c[scale.name](scale.top) - c[scale.name](1), 2) for c in curves],
            "model_correlation": round(spearmanr(ratings, logit).statistic, 2),
            "readers_correlation": round(spearmanr(readers, suspicion).statistic, 2),
        }
    share = bootstrap.estimate(lambda at: 1 - image[at].var() / logit[at].var())
    return {"named_share_of_variance": share, "directions": directions}


def subgroups(rows, cases, slice_mm):
    """Scores within groups that the model might serve unequally."""

    def band(value, edges):
        low, high = edges
        names = [f"under {low} mm", f"{low} to under {high} mm", f"{high} mm or more"]
        return names[np.searchsorted(edges, value, "right")]

    kinds = {
        "diameter": (lambda row: row.diameter_mm, lambda mm: band(mm, (6, 12))),
        "type": (lambda row: row.truth["texture"], NoduleType.of),
        "slices": (lambda row: round(slice_mm[row.nodule], 2), lambda mm: band(mm, (1.3, 2.5))),
        "`hu`": (lambda row: cases[row.nodule].readings[0].cells["hu"], str),
    }
    groups = defaultdict(list)
    for kind, (value, name) in kinds.items():
        for row in sorted(rows, key=value):
            groups[f"{kind}: {name(value(row))}"].append(row)
    return {name: group_scores(group) for name, group in groups.items()}


def group_scores(rows):
    bootstrap = Bootstrap(column(rows, lambda row: row.patient))
    truth = column(rows, lambda row: row.malignant)
    chance = column(rows, lambda row: row.probability)
    diameter = column(rows, lambda row: row.diameter_mm)
    return {
        "nodules": len(rows),
        "malignant": int(truth.sum()),
        "auc": bootstrap.estimate(lambda at: auc(truth[at], chance[at])),
        "diameter_auc": bootstrap.estimate(lambda at: auc(truth[at], diameter[at])),
        "calibration_error": bootstrap.estimate(
            lambda at: calibration_error(truth[at], chance[at])
        ),
        "dice": bootstrap.mean(column(rows, lambda row: row.dice)),
    }


def diagnoses(rows, table):
    """Each patient's highest score against the clinical diagnosis."""
    sheet = xlrd.open_workbook(table).sheet_by_index(0)
    known = dict(zip(sheet.col_values(0, 1), sheet.col_values(1, 1), strict=True))
    scores = {
        "model": lambda row: row.probability,
        "readers": lambda row: row.truth["malignancy"],
        "diameter": lambda row: row.diameter_mm,
    }

    def against(malignant):
        patients = sorted(
            {row.patient for row in rows if known.get(row.patient) in (1, *malignant)}
        )
        truth, bootstrap = column(patients, lambda p: known[p] != 1), Bootstrap(patients)
        found = {"patients": len(patients), "malignant": int(truth.sum())}
        for name, score in scores.items():
            top = np.array([max(score(row) for row in rows if row.patient == p) for p in patients])
            found[name] = bootstrap.estimate(lambda at, top=top: auc(truth[at], top[at]))
        return found

    return {"any_cancer": against((2, 3)), "primary_cancer": against((2,))}


def rate(scan, point, model):
    analysis = analyze_marks(scan, [Mark(tuple(point))], model)
    return analysis.nodules[0], analysis.outlines[0]


def twice_as_thick(scan):
    pairs = len(scan.hu) // 2
    hu = scan.hu[: 2 * pairs].reshape(pairs, 2, *scan.hu.shape[1:]).mean(1).astype(np.int16)
    grid = Grid(hu.shape, scan.grid.to_lps((0.5, 0, 0)), scan.grid.steps_lps * [[2], [1], [1]])
    return Scan(hu, grid, grid)


def readers_category(case, scan):
    """Lung-RADS from the reference outline, the mean texture and the commonest categories."""
    outline, spacing_mm = reference_outline(case, scan.grid), scan.grid.spacing_mm
    size = measure(outline, spacing_mm)
    finding = Finding(
        type=NoduleType.of(case.mean_rating("texture")),
        long_axis_mm=size.long_axis_mm,
        short_axis_mm=size.short_axis_mm,
        solid_part_mm=measure_solid_part(scan.hu, outline, spacing_mm),
    )
    for name, usual in (("calcification", 6), ("internal_structure", 1)):
        votes = Counter(case.ratings(name))
        commonest = max(votes, key=lambda level: (votes[level], level == usual))
        finding = replace(finding, **{name: int(commonest)})
    return lung_rads(finding).category


def on_crops(cohort, model_of):
    """Stability and Lung-RADS, and each crop's slice spacing."""
    random, slice_mm = np.random.default_rng(0), {}
    changes, categories, flagged = defaultdict(list), [], []
    for case, scan in with_scans(cohort.cases, "Crops"):
        model, slice_mm[case.id] = model_of(case.patient), scan.grid.spacing_mm[0]
        nodule, _ = rate(scan, case.center_lps, model)
        categories.append((case.patient, nodule.lung_rads, readers_category(case, scan)))
        step = random.normal(size=3)
        variants = {"point_moved_2_mm": (scan, case.center_lps + 2 * step / np.linalg.norm(step))}
        if slice_mm[case.id] <= 1.5 and len(scan.hu) >= 4:
            variants["slices_twice_as_thick"] = twice_as_thick(scan), case.center_lps
        chance = nodule.malignancy_probability or 0
        flagged.append((Flag.ATTRIBUTES_DISAGREE in nodule.flags, (chance > 0.5) != case.malignant))
        for name, variant in variants.items():
            other = rate(*variant, model)[0].malignancy_probability or 0
            changes[name].append((case.patient, chance, other))

    patients, ours, theirs = map(np.array, zip(*categories, strict=True))
    bootstrap, (flags, wrong) = Bootstrap(patients), np.array(flagged).T
    return slice_mm, {
        "stability": {name: stability(pairs) for name, pairs in changes.items()},
        "lung_rads": {
            "agreement": bootstrap.mean(ours == theirs),
            "always_the_commonest": bootstrap.mean(theirs == Counter(theirs).most_common(1)[0][0]),
        },
        "attributes_disagree": {
            "flagged": int(flags.sum()),
            "wrong_when_flagged": bootstrap.mean(np.where(flags, wrong, np.nan)),
            "wrong_otherwise": bootstrap.mean(np.where(flags, np.nan, wrong)),
        },
    }


def stability(pairs):
    patients, before, after = map(np.array, zip(*pairs, strict=True))
    bootstrap, change = Bootstrap(patients), np.abs(after - before)
    return {
        "nodules": len(change),
        "mean_change": bootstrap.mean(change),
        "within_0.05": bootstrap.mean(change <= 0.05),
        "same_verdict": bootstrap.mean((before > 0.5) == (after > 0.5)),
    }


def on_whole_scans(whole, crops, model_of):
    """Outlines that are free to leak up and down, and the nodules that are also crops."""
    scores, pairs = [], []
    for case, scan in with_scans(whole.cases, "Whole scans"):
        model, reference = model_of(case.patient), reference_outline(case, scan.grid)
        nodule, outline = rate(scan, case.center_lps, model)
        ours = measure(outline, scan.grid.spacing_mm).equivalent_diameter_mm if outline else 0
        error = abs(ours - measure(reference, scan.grid.spacing_mm).equivalent_diameter_mm)
        scores.append((error, dice(outline, reference) if outline else 0))
        twins = [
            crop
            for crop in crops.cases
            if crop.patient == case.patient and abs(crop.center_lps[2] - case.center_lps[2]) < 0.5
        ]
        for crop, image in with_scans(twins, "Crop"):
            both = (nodule, rate(image, crop.center_lps, model)[0])
            pairs.append(
                {
                    "nodule": crop.id,
                    "probability": [round(one.malignancy_probability, 3) for one in both],
                    "volume_mm3": [round(one.volume_mm3) for one in both],
                }
            )
    errors, overlaps = np.array(scores).T
    bootstrap = Bootstrap([case.patient for case in whole.cases])
    return {
        "nodules": len(scores),
        "median_diameter_error_mm": bootstrap.estimate(lambda at: np.median(errors[at])),
        "mean_dice": bootstrap.mean(overlaps),
        "scan_and_crop": pairs,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("data", "cv", "whole"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    crops = read_cohort(arguments.data / "lidc-nodules")
    folds = sorted((arguments.cv / WORK).glob("fold-*"))
    models = [load_model(fold / "model", threads=1) for fold in folds]
    read = TypeAdapter(list[Prediction]).validate_json
    rows = [row for fold in folds for row in read((fold / "predictions.json").read_bytes())]
    seen = [model.info.patients for model in models]

    def model_of(patient):
        return next(m for m, patients in zip(models, seen, strict=True) if patient not in patients)

    slice_mm, results = on_crops(crops, model_of)
    results |= {
        "whole_scans": on_whole_scans(read_cohort(arguments.whole), crops, model_of),
        "explanation": explanation(rows, models),
        "subgroups": subgroups(rows, {case.id: case for case in crops.cases}, slice_mm),
        "diagnoses": diagnoses(rows, arguments.data / "tables/tcia-diagnosis-data-2012-04-20.xls"),
    }
    print(json.dumps(to_jsonable_python(results), indent=1))


if __name__ == "__main__":
    main()
