"""The default method: first the outliner, then the rater on that outliner's own outlines."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from spicule.analysis.model import load_model
from spicule.analysis.model_info import ModelInfo, OutlinerInfo, read_model_info
from spicule.analysis.network import Network
from spicule.analysis.outliner import Outliner
from spicule.cohorts.cohort import Cohort
from spicule.cohorts.subjects import check_learnable, cut_out, reference_subjects, with_scans
from spicule.cohorts.table import read_cohort
from spicule.methods.default.outlining import train_outliner
from spicule.methods.default.rater_examples import Rated
from spicule.methods.default.rating import MEMBERS, train_rater
from spicule.training.export import copy_network
from spicule.training.hardware import threads
from spicule.training.loop import Run


@dataclass(frozen=True)
class Default:
    """Outlines a nodule from a point, rates it, and explains the rating."""

    outliner_epochs: int = 32
    rater_epochs: int = 32
    task: Literal["rating"] = "rating"

    def read(self, path: Path) -> Cohort:
        """Read a cohort table."""
        return read_cohort(path)

    def train(self, cohort: Cohort, run: Run, folder: Path) -> ModelInfo:
        """Train the rater and, if the cohort has outlines, the outliner."""
        check_learnable(cohort.labelled().cases, min_patients=MEMBERS)
        info = self._outliner(cohort, run, folder)
        outliner = (
            Outliner(info, Network(folder / "outliner.onnx", threads=threads()))
            if info
            else load_model(threads=threads()).outliner
        )
        nodules = []
        for case, scan in with_scans(cohort.labelled().cases, "Outlining"):
            if outline := outliner.trace(scan, case.center_lps)[0]:
                nodules.append(Rated.of(case, cut_out(scan, outline)))
        check_learnable([nodule.case for nodule in nodules], min_patients=MEMBERS)
        rater = train_rater(nodules, cohort, run.epochs or self.rater_epochs, run, folder)
        return ModelInfo(method="default", outliner=info, rater=rater)

    def _outliner(self, cohort: Cohort, run: Run, folder: Path) -> OutlinerInfo | None:
        """Train one; failing that, keep that of the model being fine-tuned."""
        if examples := reference_subjects(cohort.cases):
            epochs = run.epochs or self.outliner_epochs
            if trained := train_outliner(examples, cohort.table, epochs, run, folder):
                return trained
        if run.start and (kept := read_model_info(run.start).outliner):
            copy_network(run.start, folder, "outliner")
            return kept
        return None
