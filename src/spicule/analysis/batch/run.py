"""Running a batch, or what is left of it."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path

from spicule.analysis.batch.job import Answer, Job, Settings, answer
from spicule.analysis.batch.journal import Journal, stamp
from spicule.analysis.batch.output import REPORTS, TABLES, BatchSummary, write_tables
from spicule.analysis.batch.plan import plan_folder, plan_table
from spicule.analysis.batch.workers import Cluster, Failed, Processes, Workers, cause_of
from spicule.analysis.model import load_model
from spicule.analysis.points import Frame
from spicule.errors import InputError
from spicule.files import MANIFEST, check_writable, publish, workspace
from spicule.imaging.listing import Listing
from spicule.progress import track
from spicule.reporting.folder import RESULTS

_STATE = ".spicule-batch"


def run_batch(
    source: str | PathLike[str],
    output: str | PathLike[str],
    *,
    reports: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    frame: Frame = "lps",
    min_score: float | None = None,
    model: str | PathLike[str] | None = None,
) -> BatchSummary:
    """Analyse every scan under a folder, or every nodule in a table.

    What an earlier call finished in `output` is kept, unless its input or the model has changed.
    Workers are new processes, so a script must call this under `if __name__ == "__main__":`.

    Args:
        reports: Whether to write each scan's own files, beside the tables of the whole run.
        workers: How many local processes to use; by default one a core, up to 8.
        scheduler: The address of a Dask scheduler, whose workers are used instead.

    Example:
        >>> summary = run_batch("nodules.csv", "out", reports=False)
        >>> summary.nodules, summary.failures
        (5125, ())
    """
    source, output = Path(source), Path(output).resolve()
    _check_options(source, workers, scheduler, min_score)
    check_writable(output, TABLES)
    loaded = load_model(model)
    folder = None if model is None else loaded.folder.resolve()
    settings = Settings(folder, loaded.fingerprint, min_score)
    plan = None if source.is_dir() else plan_table(source, frame)

    with closing(Cluster(scheduler) if scheduler else Processes(workers)) as pool:
        existed = output.exists()
        state = workspace(output / _STATE, "batch")
        try:
            listings = Journal(state / "listings", Listing)
            plan = plan or plan_folder(source.resolve(), pool, listings, ours=output / REPORTS)
        except InputError:
            if not existed:
                shutil.rmtree(output)
            raise
        run = _Run(output, Journal(state / "answers", Answer), settings, reports=reports)
        reused = run.finish(plan.jobs, pool)
    with publish(output) as staging:
        return write_tables(
            staging, plan, lru_cache(64)(run.outcome), reports=reports, reused=reused
        )


class _Run:
    """Brings the journal and the scans' folders up to date."""

    def __init__(
        self, output: Path, journal: Journal[Answer], settings: Settings, *, reports: bool
    ) -> None:
        self._output, self._journal, self._settings = output, journal, settings
        self._reports = output / REPORTS if reports else None
        self._stamps: dict[str, str] = {}
        self._failed: dict[str, Failed] = {}

    def finish(self, jobs: list[Job], workers: Workers) -> int:
        """Do each job that has no valid answer yet, and say how many had one."""
        left = list(self._unanswered(jobs))
        reused = len(jobs) - len(left) - len(self._failed)
        _withdraw(self._output)
        task = partial(answer, settings=self._settings, reports=self._reports)
        for job, result in track(workers.run(task, left), "Analysing", total=len(left)):
            if isinstance(result, Failed):
                self._failed[job.name] = result
            else:
                self._journal.put(job.name, self._stamps[job.name], result)
        return reused

    def outcome(self, name: str) -> Answer | Failed:
        """How a job ended."""
        return (
            self._failed.get(name)
            or self._journal.get(name, self._stamps[name])
            or Failed("Another run in the same output folder replaced its answer.")
        )

    def _unanswered(self, jobs: list[Job]) -> Iterator[Job]:
        settings = self._settings.fingerprint, self._settings.min_score
        for job in track(jobs, "Looking for earlier results"):
            folder = self._output / REPORTS / job.name
            try:
                # Taken before the scan is read, so that a change during the run shows in the next.
                self._stamps[job.name] = own = stamp(job.scan.files(), settings, job.points)
            except OSError as error:
                self._failed[job.name] = Failed(cause_of(error))
                continue
            reported = not self._reports or (folder / RESULTS).exists()
            if not (reported and self._journal.get(job.name, own)):
                self._journal.drop(job.name)
                _withdraw(folder)
                yield job


def _withdraw(folder: Path) -> None:
    """Remove the files that we published in `folder`, and what a killed writer left there."""
    if (folder / MANIFEST).exists():
        with publish(folder):
            pass


def _check_options(
    source: Path, workers: int | None, scheduler: str | None, min_score: float | None
) -> None:
    if not source.exists():
        raise InputError(f"{source} does not exist. Give a folder of scans or a table of nodules.")
    if workers is not None and (workers < 1 or scheduler):
        raise InputError(f"Cannot use {workers} workers. Give 1 or more, or --scheduler alone.")
    if min_score is not None and not (source.is_dir() and 0 <= min_score <= 1):
        raise InputError(
            f"Cannot use the minimum score {min_score}. It lies from 0 to 1, and applies to a "
            "folder of scans only."
        )
