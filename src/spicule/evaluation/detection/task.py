"""Testing a detector through the same ONNX stages that `analyze` runs."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from spicule.analysis.detection.candidates import propose
from spicule.analysis.detection.detector import Detector, distinct
from spicule.analysis.detection.volume import Volume
from spicule.analysis.model import load_model
from spicule.cohorts.cohort import Case, Cohort
from spicule.cohorts.outlines import reference_outline
from spicule.cohorts.subjects import with_scans
from spicule.cohorts.whole import listed_in
from spicule.evaluation.detection import froc
from spicule.evaluation.detection.froc import Detection, Truth
from spicule.evaluation.detection.metrics import DetectionMetrics, Searched, detection_metrics
from spicule.evaluation.detection.sections import sections
from spicule.evaluation.page import write_page
from spicule.evaluation.task import Setup
from spicule.imaging.read import read_scan
from spicule.imaging.scan import Scan
from spicule.methods.detector.hosts import around, whole_lungs
from spicule.nodules.mark import Mark
from spicule.nodules.measure import measure
from spicule.progress import track
from spicule.reporting.table import as_text
from spicule.training.hardware import threads


@dataclass(frozen=True)
class DetectionTask:
    """Search each whole scan; in each crop, see whether its nodule becomes a candidate."""

    prediction: type[Searched] = Searched

    def predict(self, model: Path, test: Cohort) -> list[Searched]:
        """Run a model folder's detector on every image."""
        detector = load_model(model, threads=threads()).detector
        wholes = [listed_in(test, scan) for scan in test.scans]
        in_wholes = {case.id for listed in wholes for case in listed.cases}
        crops = with_scans([case for case in test.cases if case.id not in in_wholes], "Proposing")
        return [
            *(_search_scan(detector, one) for one in track(wholes, "Searching", total=len(wholes))),
            *(_search_crop(detector, case, scan) for case, scan in crops),
        ]

    def report(
        self, folds: dict[str, Sequence[Searched]], setup: Setup, folder: Path
    ) -> DetectionMetrics:
        """Write the detections and the page, and return the metrics."""
        images = [image for fold in folds.values() for image in fold]
        metrics = detection_metrics(images, setup)
        _write_detections(folder / "predictions.csv", folds, metrics.min_readers)
        title = f"Evaluation of {setup.method}"
        write_page(folder / "report.html", title, setup.description, sections(images, metrics))
        return metrics


def truth_of(case: Case, scan: Scan) -> Truth:
    """A nodule as a ball of its reference outline's volume, or else of the table's diameter."""
    outline = reference_outline(case, scan.grid)
    size = measure(outline, scan.grid.spacing_mm) if outline else None
    given_mm = case.diameter_mm or froc.UNKNOWN_DIAMETER_MM
    return Truth(
        id=case.id,
        center_lps=case.center_lps,
        diameter_mm=max(size.equivalent_diameter_mm, 3) if size else given_mm,
        readers=case.readers,
        texture=case.mean_rating("texture") if case.ratings("texture") else None,
    )


def _search_scan(detector: Detector, listed: Cohort) -> Searched:
    (whole,) = listed.scans
    scan = read_scan(whole.image)
    lungs = whole_lungs(scan, whole.image)
    volume = Volume.covering(scan, lungs.grid)
    found = propose(detector.finder, volume, lungs)
    spots = (Truth(center_lps=spot.center_lps) for spot in listed.spots)
    return Searched(
        image=whole.image.name,
        patient=whole.patient,
        whole=True,
        truths=(*(truth_of(case, scan) for case in listed.cases), *spots),
        candidates=_detections(distinct(volume, found, expit(found.logit))),
        detections=_detections(detector.judged(volume, found)),
        min_score=detector.info.min_score,
    )


def _search_crop(detector: Detector, case: Case, scan: Scan) -> Searched:
    truth = truth_of(case, scan)
    volume = around(scan, case.center_lps, truth.diameter_mm / 2)
    found = propose(detector.finder, volume, None)
    return Searched(
        image=case.image.name,
        patient=case.patient,
        whole=False,
        truths=(truth,),
        candidates=tuple(
            Detection(center_lps=point, score=score)
            for point, score in zip(
                volume.grid.to_lps(found.center_zyx).tolist(), expit(found.logit), strict=True
            )
        ),
        min_score=detector.info.min_score,
    )


def _detections(marks: Iterable[Mark]) -> tuple[Detection, ...]:
    found = [Detection(center_lps=m.center_lps, score=m.detection_score or 0) for m in marks]
    return tuple(found[: froc.MAX_DETECTIONS])


def _write_detections(path: Path, folds: dict[str, Sequence[Searched]], min_readers: int) -> None:
    """One row for each detection in a whole scan, with the nodule that it lies in."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow("fold patient image x y z detection_score outcome nodule".split())  # noqa: SIM905
        for fold, image in ((fold, image) for fold, images in folds.items() for image in images):
            truths = sorted(image.truths, key=lambda truth: -truth.readers)
            for one, row in zip(
                image.detections, froc.inside(image.detections, truths), strict=True
            ):
                met = truths[row.argmax()] if row.any() else None
                outcome = "false" if not met else "hit" if met.readers >= min_readers else "ignored"
                source = map(as_text, (fold, image.patient, image.image))
                numbers = [*np.round(one.center_lps, 2), round(one.score, 6)]
                writer.writerow([*source, *numbers, outcome, as_text(met.id if met else "")])


DETECTION = DetectionTask()
