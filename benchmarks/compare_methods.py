"""Every lung method on the same folds, each paired with diameter alone.

    spicule evaluate COHORT -o CV/default --method default    # likewise mixcaps and size
    python benchmarks/compare_methods.py CV results/joshi/full.width-64.json > results/methods.json

Joshi's predictions are those that `spicule reproduce joshi` keeps, since it takes hours to train.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from spicule.evaluation.intervals import Bootstrap
from spicule.evaluation.papers.records import read_record
from spicule.evaluation.papers.scoring import auc_gain
from spicule.evaluation.rating.baselines import probability_baselines
from spicule.evaluation.rating.metrics import flatten
from spicule.evaluation.rating.prediction import PROTOCOLS, Prediction
from spicule.evaluation.scores import accuracy, auc
from spicule.methods.train import WORK


def read_folds(folder):
    read = TypeAdapter(list[Prediction]).validate_json
    paths = sorted((folder / WORK).glob("fold-*/predictions.json"))
    return {path.parent.name: read(path.read_bytes()) for path in paths}


def scores(rows, chances):
    """Each method's scores on one protocol, all on the same resamples of its patients."""
    truth, bootstrap = np.array([r.malignant for r in rows]), Bootstrap([r.patient for r in rows])

    def estimate(score, *methods):
        return bootstrap.estimate(lambda at: score(truth[at], *(chances[m][at] for m in methods)))

    return {
        method: {
            "auc": estimate(auc, method),
            "accuracy": estimate(accuracy, method),
            "over_diameter": estimate(auc_gain, method, "diameter"),
            "over_default": estimate(auc_gain, method, "default"),
        }
        for method in chances
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cv", type=Path, help="holds one output of `evaluate` for each method")
    parser.add_argument("joshi", type=Path)
    options = parser.parse_args()
    folds = read_folds(options.cv / "default")
    answers = {
        folder.name: [{r.nodule: r.probability for r in f} for f in read_folds(folder).values()]
        for folder in sorted(options.cv.iterdir())
    }
    trials = read_record(options.joshi).trials
    answers["joshi"] = [trials[name].chances for name in sorted(trials)]

    chances = {"diameter": probability_baselines(folds)["diameter"]}
    for method, own in answers.items():
        if list(map(set, own)) != list(map(set, answers["default"])):
            raise SystemExit(f"{method} was not tested on the same folds as default.")
        pairs = zip(own, folds.values(), strict=True)
        chances[method] = np.array([known[row.nodule] for known, fold in pairs for row in fold])

    rows, results = flatten(folds), {}
    for protocol, holds in PROTOCOLS.items():
        keep = [index for index, row in enumerate(rows) if holds(row)]
        results[protocol] = scores(
            [rows[i] for i in keep], {m: c[keep] for m, c in chances.items()}
        )
    print(json.dumps(to_jsonable_python(results), indent=1))


if __name__ == "__main__":
    main()
