"""The one evaluator: any method by patient-level folds, or a trained model on unseen patients."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from spicule.analysis.model_info import model_folder, read_model_info
from spicule.cohorts.splits import make_folds
from spicule.errors import InputError
from spicule.evaluation.task import Setup, Task, find_task
from spicule.files import check_writable, publish, write_text
from spicule.methods.method import C, Method
from spicule.methods.registry import find_method
from spicule.methods.train import fit, open_run
from spicule.training.loop import Run

METRICS_FILE = "metrics.json"
_OUTPUTS = (METRICS_FILE, "predictions.csv", "report.html")


def evaluate_method(
    cohort: str | Path,
    output: str | Path,
    method: str,
    *,
    folds: int | None = None,
    start: str | Path | None = None,
    epochs: int | None = None,
    seed: int = 0,
) -> BaseModel:
    """Cross-validate a method, and return its metrics. The same call resumes after a kill.

    Args:
        folds: By default the cohort's own folds, or else five.
        start: Fine-tune this model in each fold. Patients that it has seen are left out.
    """
    output, chosen = Path(output), find_method(method)
    data, parent, note = chosen.read(Path(cohort)), None, ""
    if start is not None:
        parent = model_folder(start)
        data, note = _unseen(data, parent)
    tests = make_folds(data, folds, seed=seed)
    check_writable(output, _OUTPUTS)
    predictions = {}
    with open_run(
        output, chosen, data, start=parent, epochs=epochs, seed=seed, purpose=f"evaluate {tests}"
    ) as run:
        for index, (name, patients) in enumerate(tests.items()):
            split = data.without(patients), data.of(patients)
            predictions[name] = run_fold(chosen, *split, run.within(f"fold-{index}"))
    description = f"{len(tests)} folds of {len(data.patients)} patients, split by patient. {note}"
    return _report(find_task(chosen.task), predictions, Setup(method, description.strip()), output)


def evaluate_model(
    cohort: str | Path, output: str | Path, model: str | Path, *, method: str | None = None
) -> BaseModel:
    """Test a trained model on the cohort's patients that it has not seen.

    Args:
        method: Whose test to apply, where the folder holds several methods' stages.
    """
    output, folder = Path(output), model_folder(model)
    method = method or read_model_info(folder).method
    chosen = find_method(method)
    data, note = _unseen(chosen.read(Path(cohort)), folder)
    check_writable(output, _OUTPUTS)
    task = find_task(chosen.task)
    setup = Setup(method, f"A trained model, tested on {len(data.patients)} patients. {note}")
    return _report(task, {"test": task.predict(folder, data)}, setup, output)


def run_fold(method: Method[C], train: C, test: C, run: Run) -> Sequence[Any]:
    """Train into `run.folder`/model and predict `test`, unless an earlier call has done so."""
    task, done = find_task(method.task), run.folder / "predictions.json"
    records = TypeAdapter(list[task.prediction])  # type: ignore[name-defined]
    if not done.exists():
        fit(method, train, run, run.folder / "model")
        predictions = task.predict(run.folder / "model", test)
        write_text(done, records.dump_json(predictions).decode())
    return records.validate_json(done.read_bytes())


def _unseen(cohort: C, model: Path) -> tuple[C, str]:
    seen = read_model_info(model).patients & set(cohort.patients)
    if len(seen) == len(cohort.patients):
        raise InputError(
            f"The model trained on all {len(seen)} patients of this cohort, so none is left to "
            "test it on. Give a cohort of other patients, or cross-validate with --method."
        )
    return cohort.without(seen), f"Left out {len(seen)} patients that the model trained on."


def _report(
    task: Task[Any, Any], folds: dict[str, Sequence[Any]], setup: Setup, output: Path
) -> BaseModel:
    with publish(output) as staging:
        metrics = task.report(folds, setup, staging)
        (staging / METRICS_FILE).write_text(metrics.model_dump_json(indent=1), encoding="utf-8")
    return metrics
