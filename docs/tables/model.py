"""The tables of model-card.md and methods.md."""

import json
from pathlib import Path

from spicule.evaluation.intervals import Estimate
from spicule.evaluation.page import Section
from spicule.nodules.ratings import ATTRIBUTES

RESULTS = Path(__file__).parents[2] / "results"
TITLES = {scale.name: scale.title for scale in ATTRIBUTES} | {"mean": "Mean"}
DIRECTIONS = {
    "subtlety": "more obvious raises",
    "internal_structure": "either way",
    "calcification": "absence raises",
    "sphericity": "rounder lowers",
    "margin": "sharper lowers",
    "lobulation": "more raises",
    "spiculation": "more raises",
    "texture": "part-solid is highest",
}
METHODS = {
    "default": "the point alone",
    "mixcaps": "the readers' outline",
    "joshi": "the readers' outline",
    "size": "the readers' outline",
    "diameter": "the readers' diameter",
}


def read(name):
    """A result file, with each score as an `Estimate`."""

    def revive(fields):
        return Estimate(**fields) if fields.keys() == Estimate.model_fields.keys() else fields

    return json.loads((RESULTS / f"{name}.json").read_bytes(), object_hook=revive)


def table(header, rows, text=""):
    return Section("", text, [header.split(" | "), *rows])


def malignancy(protocols):
    def row(title, who, score, spec):
        return [title, *(format(one["predictors"][who][score], spec) for one in protocols.values())]

    header = " | ".join(f"`{name}`: {one['nodules']:,} nodules" for name, one in protocols.items())
    gains = (f"{one['auc_gain_over_diameter']:+.3f}" for one in protocols.values())
    rows = [
        row("**AUC**", "model", "auc", ".3f"),
        row("AUC, diameter alone", "diameter", "auc", ".3f"),
        row("AUC, crop depth alone", "depth", "auc", ".3f"),
        ["Paired gain over diameter", *gains],
        row("Accuracy", "model", "accuracy", ".1%"),
        row("Accuracy, diameter alone", "diameter", "accuracy", ".1%"),
        row("Accuracy, always benign", "constant", "accuracy", ".1%"),
        row("Sensitivity", "model", "sensitivity", ".1%"),
        row("Specificity", "model", "specificity", ".1%"),
        row("Calibration error", "model", "calibration_error", ".3f"),
    ]
    return table(f" | {header}", rows)


def subgroups(groups):
    scores = ("auc", "diameter_auc", "calibration_error", "dice")
    rows = [
        [name, f"{one['nodules']:,} ({one['malignant']})", *(f"{one[s]:.2f}" for s in scores)]
        for name, one in groups.items()
    ]
    return table(
        "Group | Nodules (malignant) | AUC | Diameter alone | Calibration error | Dice", rows
    )


def attributes(errors):
    rows = [[TITLES[n], e["model"], e["constant"], f"{e['gain']:+.3f}"] for n, e in errors.items()]
    return table("Attribute | Model | Always the median | Paired gain", rows)


def outlines(metrics, whole):
    crops, count = metrics["outlines"], metrics["protocols"]["all"]["nodules"]
    axis_mm, diameter_mm = crops["median_long_axis_error_mm"], whole["median_diameter_error_mm"]
    rows = [
        ["Crops", f"{count:,}", crops["mean_dice"], f"long axis, {axis_mm:.2f} mm"],
        ["Whole scans", whole["nodules"], whole["mean_dice"], f"diameter, {diameter_mm:.2f} mm"],
    ]
    text = f"Points at which the model saw no nodule: {metrics['not_found']}."
    return table(" | Nodules | Mean 3D Dice | Median error", rows, text)


def scan_and_crop(pairs):
    rows = [
        [
            one["nodule"].removeprefix("LIDC-IDRI-"),
            "{:.3f}, {:.3f}".format(*one["probability"]),
            "{:,}, {:,}".format(*one["volume_mm3"]),
        ]
        for one in pairs
    ]
    return table("Nodule | Probability: scan, crop | Volume in mm³: scan, crop", rows)


def explanation(found):
    rows = [
        [
            TITLES[name],
            DIRECTIONS[name],
            f"{min(one['rise_by_fold']):+.2f} to {max(one['rise_by_fold']):+.2f}",
            f"{one['model_correlation']:+.2f}",
            f"{one['readers_correlation']:+.2f}",
        ]
        for name, one in found["directions"].items()
    ]
    header = (
        "Attribute | Allowed direction | Rise of the curve over the scale, least and most of five "
        "folds | Correlation with the logit | The same among readers' ratings"
    )
    text = (
        f"Size and the named attributes carry {found['named_share_of_variance']:.1%} of the "
        "logit's variance: one less the share of the image's own part."
    )
    return table(header, rows, text)


def stability(changes):
    titles = {
        "point_moved_2_mm": "The point moves 2 mm",
        "slices_twice_as_thick": "Slices of up to 1.5 mm are averaged in pairs",
    }
    rows = [
        [
            titles[name],
            f"{one['nodules']:,}",
            one["mean_change"],
            *(f"{one[share]:.1%}" for share in ("within_0.05", "same_verdict")),
        ]
        for name, one in changes.items()
    ]
    return table("Change | Nodules | Mean change of probability | Within 0.05 | Same verdict", rows)


def diagnoses(found):
    titles = {"any_cancer": "Primary or metastatic cancer", "primary_cancer": "Primary lung cancer"}
    rows = [
        [
            titles[name],
            f"{one['patients']} ({one['malignant']})",
            *(f"{one[who]:.2f}" for who in ("model", "readers", "diameter")),
        ]
        for name, one in found.items()
    ]
    header = "Against benign disease | Patients (with cancer) | Model | Readers' mean rating"
    return table(f"{header} | Diameter alone", rows)


def card_sections():
    metrics, checks = read("default"), read("default-checks")
    rads, flags = checks["lung_rads"], checks["attributes_disagree"]
    return {
        "malignancy": malignancy(metrics["protocols"]),
        "subgroups": subgroups(checks["subgroups"]),
        "attributes": attributes(metrics["attributes"]),
        "outlines": outlines(metrics, checks["whole_scans"]),
        "scan-and-crop": scan_and_crop(checks["whole_scans"]["scan_and_crop"]),
        "lung-rads": Section(
            "",
            "The Lung-RADS category equals the one from the readers' outline and ratings for "
            f"{rads['agreement']:.1%} of the crops. Always giving the commonest category scores "
            f"{rads['always_the_commonest']:.1%}.",
        ),
        "explanation": explanation(checks["explanation"]),
        "disagreement": Section(
            "",
            f"{flags['flagged']} nodules were flagged `attributes_disagree`. The verdict was wrong "
            f"for {flags['wrong_when_flagged']:.1%} of them, and for "
            f"{flags['wrong_otherwise']:.1%} of the rest.",
        ),
        "stability": stability(checks["stability"]),
        "diagnoses": diagnoses(checks["diagnoses"]),
    }


def method_sections():
    rows = [
        [
            f"`{protocol}`",
            "diameter alone" if method == "diameter" else f"`{method}`",
            given,
            found[method]["auc"],
            *(
                None if method == other else f"{found[method][f'over_{other}']:+.3f}"
                for other in ("diameter", "default")
            ),
            f"{found[method]['accuracy']:.1%}",
        ]
        for protocol, found in read("methods").items()
        for method, given in METHODS.items()
    ]
    ideas = [
        [
            one["idea"],
            ", ".join(one["folds"]),
            *(f"{one[change]:+.4f}" for change in ("auc_change", "attribute_error_change")),
        ]
        for one in read("default-ideas")
    ]
    header = "Protocol | Method | Given | AUC | Less diameter's | Less `default`'s | Accuracy"
    return {
        "methods": table(header, rows),
        "ideas": table("Change | Folds | AUC | Attribute error", ideas),
    }
