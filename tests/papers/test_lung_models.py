"""The published lung methods, from a cohort table to `analyze`."""

import pytest
from small_cohort import cohort_rows, write_table

import spicule
from spicule.cohorts.table import read_cohort
from spicule.errors import InputError
from spicule.methods.joshi.method import Joshi
from spicule.methods.mixcaps.method import Mixcaps
from spicule.methods.outlined import read_outlined
from spicule.methods.train import train
from spicule.training.loop import Run


def rate(folder, index):
    image = folder / f"image{index}.nii.gz"
    return spicule.analyze(image, at=[(24, 24, 4)], model=folder / "model").nodules[0]


def test_joshi_reports_the_attributes_that_it_learned(tmp_path):
    table = write_table(tmp_path / "cohort.csv", cohort_rows(tmp_path), ["texture"])
    train(table, tmp_path / "model", method=Joshi(width=2, streams=(8,)), epochs=1)
    nodule = rate(tmp_path, 1)
    assert 0 <= nodule.malignancy_probability <= 1 <= nodule.spiculation <= 5 < nodule.long_axis_mm
    assert (nodule.texture, nodule.malignancy, nodule.explanation) == (None, None, None)
    method = Joshi(width=2, streams=(8,))
    tuned = train(table, tmp_path / "tuned", method=method, start=tmp_path / "model", epochs=1)
    assert tuned.rater.training.settings["fine_tuned"]


def test_mixcaps_learns_from_diagnoses_and_can_be_fine_tuned(tmp_path):
    rows, method = cohort_rows(tmp_path), Mixcaps(width=4)
    for row in rows:
        row["malignancy"] = "malignant" if row["malignancy"] > 3 else "benign"
    table = write_table(tmp_path / "cohort.csv", rows)
    info = train(table, tmp_path / "model", method=method, epochs=12)
    small, large = rate(tmp_path, 0), rate(tmp_path, 1)
    assert small.malignancy_probability < 0.5 < large.malignancy_probability
    assert (info.rater.label_source, large.spiculation) == ("diagnosis", None)

    runs = [Run(folder=tmp_path, seed=seed, start=tmp_path / "model") for seed in (1, 2)]
    first, second = (method.build(run).mixture.experts[0].classes.weights for run in runs)
    assert first.equal(second)
    with pytest.raises(InputError, match="not of this method"):
        Mixcaps(width=4, expert="cnn").build(runs[0])


def test_the_shipped_outliner_stands_in_for_absent_outlines(tmp_path):
    table = write_table(tmp_path / "cohort.csv", cohort_rows(tmp_path, 2)[::3], ["outlines"])
    small, large = (one.subject.size.long_axis_mm for one in read_outlined(read_cohort(table)))
    assert 5 < small < 12 < large < 20


def test_one_class_is_refused(tmp_path):
    table = write_table(tmp_path / "cohort.csv", cohort_rows(tmp_path, 2)[::2])
    with pytest.raises(InputError, match="both benign and malignant"):
        train(table, tmp_path / "model", method="mixcaps")
