"""Running a paper's experiments, one trial at a time, so that a stopped run loses little."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import JsonValue

from spicule.errors import InputError
from spicule.evaluation.papers.records import Record, Trial, read_record
from spicule.files import digest, workspace, write_text
from spicule.methods.train import WORK
from spicule.training.loop import Run
from spicule.version import __version__


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to scale a paper's experiments down. None is the full size.

    Attributes:
        only: The experiments to run; by default, all.
        trials: How many of the folds, or how many bootstrap splits.
        epochs: The most epochs of any phase.
    """

    only: Sequence[str] = ()
    width: int | None = None
    trials: int | None = None
    epochs: int | None = None
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class Study:
    """A paper's experiments on one cohort.

    Attributes:
        experiments: Each one's settings, by name.
        run: Carries out an experiment's trial, given both their names.
    """

    table: Path
    width: int
    design: Literal["folds", "repeats"]
    trials: Sequence[str]
    experiments: Mapping[str, Mapping[str, object]]
    run: Callable[[str, str, Run], Trial]

    @property
    def cohort(self) -> str:
        """Changes whenever the cohort's table does."""
        return digest(self.table)[:12]


def run_study(study: Study, options: Options, output: Path, say: Callable[[str], None]) -> None:
    """Run the trials that `output` lacks, and add each to its experiment's file."""
    if unknown := [name for name in options.only if name not in study.experiments]:
        known = ", ".join(study.experiments)
        raise InputError(f"There is no experiment {unknown[0]!r}. Choose from: {known}.")
    records = {
        name: _open(study, name, options, output) for name in options.only or study.experiments
    }
    # Trial by trial, so that the experiments can be compared whenever the run stops.
    for index, trial in enumerate(study.trials[: options.trials]):
        for name, record in records.items():
            if trial in record.trials:
                continue
            job = repr((__version__, record.file_name, record.cohort, record.settings, trial))
            folder = workspace(output / f"{WORK}-{name}-{study.width}-{index}", job)
            done = study.run(
                name, trial, Run(folder=folder, seed=options.seed, epochs=options.epochs)
            )
            record.trials[trial] = done
            write_text(output / record.file_name, record.model_dump_json() + "\n")
            shutil.rmtree(folder)
            measure, score = next(iter(done.scores.items()))
            say(f"{name}, {study.design[:-1]} {trial}: {measure} {score}")


def _open(study: Study, name: str, options: Options, output: Path) -> Record:
    settings: dict[str, JsonValue] = {
        key: list(value) if isinstance(value, tuple) else value  # type: ignore[misc]
        for key, value in study.experiments[name].items()
    }
    new = Record(
        spicule_version=__version__,
        experiment=name,
        width=study.width,
        design=study.design,
        cohort=study.cohort,
        settings=settings | {"epochs": options.epochs, "seed": options.seed},
    )
    path = output / new.file_name
    if not path.exists():
        return new
    old = read_record(path)
    if old.settings != new.settings:
        raise InputError(
            f"{path} holds results from other settings ({old.settings}). "
            "Repeat those to add to it, or choose another output folder."
        )
    if old.spicule_version != __version__ and set(study.trials[: options.trials]) - {*old.trials}:
        raise InputError(
            f"{path} is from Spicule {old.spicule_version}, which may have trained differently, "
            "so nothing can be added to it. Choose another output folder."
        )
    return old
