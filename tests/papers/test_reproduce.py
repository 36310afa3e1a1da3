import json
from dataclasses import replace

import numpy as np
import pytest
from brain_files import write_slices
from small_cohort import cohort_rows, write_table

from spicule.analysis.model_info import SHIPPED
from spicule.cohorts.brain_import import import_brain
from spicule.errors import InputError
from spicule.evaluation import intervals
from spicule.evaluation.intervals import Estimate
from spicule.evaluation.papers import joshi_study
from spicule.evaluation.papers.mixcaps_study import bootstrap_split
from spicule.evaluation.papers.records import combine, over_repeats, read_record
from spicule.evaluation.papers.reproduce import reproduce
from spicule.evaluation.papers.scoring import roc
from spicule.evaluation.papers.study import Options
from spicule.evaluation.rating.task import FROM_POINT

SMALL = Options(width=2, trials=1, epochs=1)


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 20)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    return write_table(folder / "cohort.csv", cohort_rows(folder))


def test_joshi_writes_its_tables_and_figures(table, tmp_path):
    reproduce("joshi", table, tmp_path, replace(SMALL, only=["variant-1", "regression"]))
    classes = read_record(tmp_path / "variant-1.width-2.json")
    assert classes.settings["streams"] == [1]
    assert classes.score("diameter.auc").value == 1
    assert classes.score("margin.accuracy") and not classes.score("margin.error")
    assert read_record(tmp_path / "regression.width-2.json").score("mean.error").value > 0
    assert {path.name for path in tmp_path.glob("*.png")} == {"joshi-roc.png", "joshi-gallery.png"}
    assert "Not run: full, ratio-4" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_default_is_shown_the_same_quarter_of_the_attributes(table, tmp_path, monkeypatch):
    shown = []

    def run_fold(method, train, test, run):
        assert not set(train.patients) & set(test.patients)
        assert all(case.ratings("malignancy") for case in train.cases)
        shown.extend(case for case in train.cases if case.ratings("margin"))
        return FROM_POINT.predict(SHIPPED, test)

    monkeypatch.setattr(joshi_study, "run_fold", run_fold)
    reproduce("joshi", table, tmp_path, replace(SMALL, only=["default-quarter", "full"]))
    default, full = (read_record(path) for path in sorted(tmp_path.glob("*.width-2.json")))
    assert [len(shown)] == full.fact("annotated") == [full.fact("trained")[0] // 4]
    assert default.score("mean.error").value > 0
    assert [len(full.trials["0"].chances)] == full.fact("tested")
    assert full.score("branch.auc") == full.score("auc")


def test_mixcaps_is_analysed_and_distilled(table, tmp_path):
    options = replace(SMALL, only=["mixcaps.by-patient", "cnn.by-patient", "cnn.by-reading"])
    reproduce("mixcaps", table, tmp_path, options)
    mixture, cnn = (read_record(tmp_path / f"{name}.width-2.json") for name in options.only[:2])
    assert mixture.fact("leaked") == [0]
    assert mixture.fact("tested") == cnn.fact("tested")
    assert mixture.score("gate.diameter").value > 0
    assert mixture.score("student.auc")


def test_a_second_run_only_adds_what_is_missing(tmp_path):
    cohort, output, said = tmp_path / "cohort", tmp_path / "out", []
    import_brain(write_slices(tmp_path / "mat"), cohort)
    options = replace(SMALL, only=["boxcaps"])
    for trials in (1, 2, 2):
        reproduce("brain", cohort, output, replace(options, trials=trials), said.append)
    assert [line.partition(":")[0] for line in said] == ["boxcaps, fold 0", "boxcaps, fold 1"]
    assert list(read_record(output / "boxcaps.width-2.json").trials) == ["0", "1"]

    stored = json.loads((output / "boxcaps.width-2.json").read_text())
    del stored["spicule_version"]  # As 0.1.0 wrote it.
    for trial in stored["trials"].values():
        del trial["chances"]
    (output / "boxcaps.width-2.json").write_text(json.dumps(stored))
    reproduce("brain", cohort, output, replace(options, trials=2))
    with pytest.raises(InputError, match=r"from Spicule 0\.1\.0"):
        reproduce("brain", cohort, output, replace(options, trials=3))

    with pytest.raises(InputError, match="other settings"):
        reproduce("brain", cohort, output, replace(options, seed=1))
    with pytest.raises(InputError, match="Choose from: boxcaps, boxcaps-mixture"):
        reproduce("brain", cohort, output, replace(options, only=["boxcap"]))
    (output / "boxcaps-mixture.width-2.json").write_text("my notes")
    with pytest.raises(InputError, match="not a result"):
        reproduce("brain", cohort, output, SMALL)


def test_a_bootstrap_split_keeps_each_unit_whole():
    units = np.repeat(np.arange(300), 2)
    train, test = bootstrap_split(units, np.random.default_rng(0))
    assert len(train) == 600
    assert sorted({*train, *test}) == list(range(600))
    assert not set(units[train]) & set(units[test])
    assert len(test) / 600 == pytest.approx(1 / np.e, abs=0.05)


def test_intervals_of_means_and_differences():
    first, second = Estimate(value=9, low=6, high=10), Estimate(value=5, low=5, high=9)
    assert combine([first, second], [1, -1]) == Estimate(value=4, low=-1, high=5)
    assert combine([first] * 4, [0.25] * 4) == Estimate(value=9, low=7.5, high=9.5)
    assert over_repeats([0.1, 0.2, 0.3]).high == pytest.approx(0.2 + 0.4303 / 3**0.5, abs=1e-4)
    assert over_repeats([0.9, 0.99]).high == 1


def test_the_roc_curve_encloses_the_auc():
    truth = np.arange(4000) % 2 == 1
    curve = roc(truth, np.random.default_rng(0).normal(truth * 2**0.5))
    assert np.trapezoid(curve, dx=0.02) == pytest.approx(0.841, abs=0.015)
