"""Testing a rater through the same ONNX stages that `analyze` runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from spicule.analysis.model import Model, load_model
from spicule.analysis.view import Subject
from spicule.cohorts.cohort import Case, Cohort
from spicule.cohorts.outlines import reference_outline
from spicule.cohorts.subjects import with_scans
from spicule.evaluation.page import write_page
from spicule.evaluation.rating.metrics import RatingMetrics, flatten, rating_metrics
from spicule.evaluation.rating.prediction import Prediction, write_predictions
from spicule.evaluation.rating.sections import sections
from spicule.evaluation.task import Setup
from spicule.imaging.scan import Scan
from spicule.nodules.measure import measure
from spicule.nodules.outline import dice
from spicule.nodules.ratings import SCALES
from spicule.training.hardware import threads

_MAX_CROP_WIDTH_MM = 150


@dataclass(frozen=True)
class RatingTask:
    """Rate each nodule from its centre alone or, as the papers do, from the readers' outline."""

    from_outline: bool
    prediction: type[Prediction] = Prediction

    def predict(self, model: Path, test: Cohort) -> list[Prediction]:
        """Run a model folder on the nodules whose malignancy is known."""
        loaded = load_model(model, threads=threads())
        cases = with_scans(test.labelled().cases, "Predicting")
        return [self.predict_case(loaded, case, scan) for case, scan in cases]

    def predict_case(self, model: Model, case: Case, scan: Scan) -> Prediction:
        """Run a model on one nodule."""
        reference = reference_outline(case, scan.grid)
        own = not (self.from_outline and reference)
        outline = model.outliner.outline(scan, case.center_lps) if own else reference
        subject = Subject.of(scan, outline) if outline else None
        rating = model.rater.rate(subject) if subject else None
        own_mm = subject.size.long_axis_mm if subject else None
        true_mm = measure(reference, scan.grid.spacing_mm).long_axis_mm if reference else None
        overlap = error_mm = None
        outliner_saw = own and case.patient in model.outliner.info.training.patients
        if own and reference and true_mm and not outliner_saw:
            overlap = dice(outline, reference) if outline else 0.0
            error_mm = (own_mm or 0) - true_mm
        depth_mm, _, width_mm = scan.grid.spacing_mm * scan.hu.shape
        return Prediction(
            nodule=case.id,
            patient=case.patient,
            malignant=bool(case.malignant),
            probability=rating.probability if rating else 0,
            found=rating is not None,
            truth={s.name: case.mean_rating(s.name) for s in SCALES if case.ratings(s.name)},
            ratings=rating.ratings if rating else {},
            parts=rating.explanation.parts if rating and rating.explanation else {},
            diameter_mm=case.diameter_mm or true_mm or own_mm,
            depth_mm=depth_mm if width_mm < _MAX_CROP_WIDTH_MM else None,
            outliner_saw_patient=outliner_saw,
            dice=overlap,
            long_axis_error_mm=error_mm,
        )

    def report(
        self, folds: dict[str, Sequence[Prediction]], setup: Setup, folder: Path
    ) -> RatingMetrics:
        """Write the predictions and the page, and return the metrics."""
        if seen := sum(row.outliner_saw_patient for row in flatten(folds)):
            note = (
                f" The shipped outliner stood in for {seen} nodules of patients that it trained on."
                " Their outlines are not scored, and their ratings may be slightly flattered."
            )
            setup = replace(setup, description=setup.description + note)
        metrics = rating_metrics(folds, setup)
        write_predictions(folder / "predictions.csv", folds)
        title = f"Evaluation of {setup.method}"
        write_page(folder / "report.html", title, setup.description, sections(folds, metrics))
        return metrics


FROM_POINT = RatingTask(from_outline=False)
FROM_OUTLINE = RatingTask(from_outline=True)
