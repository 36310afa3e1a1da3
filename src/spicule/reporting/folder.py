"""Writing all of an analysis's files."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from spicule.files import publish
from spicule.imaging.labels import write_labels
from spicule.reporting.dicom.objects import encode_objects
from spicule.reporting.markups import markups_json
from spicule.reporting.page.render import report_html
from spicule.reporting.table import NoduleTable
from spicule.results import Analysis

RESULTS = "results.json"
TABLE = "nodules.csv"
REPORT = "report.html"
OUTLINES = "outlines.nii.gz"
MARKUPS = "nodules.mrk.json"
SEG = "seg.dcm"
SR = "sr.dcm"
FILE_NAMES = (RESULTS, TABLE, REPORT, OUTLINES, MARKUPS, SEG, SR)
"""Every file that `write_results` may write."""


def write_results(
    analysis: Analysis, folder: str | PathLike[str], *, helper: Executor | None = None
) -> None:
    """Write the results, the report, the outlines and, for DICOM input, the SEG and the SR.

    Either all the files appear in `folder` or none does.

    Args:
        helper: A pool of processes that builds the SEG and the SR while the rest is written.
    """
    labels = label_image(analysis)
    dicom_files = _start_dicom(analysis, labels, helper)
    with publish(Path(folder)) as staging:
        text = analysis.results.model_dump_json(indent=2) + "\n"
        (staging / RESULTS).write_text(text, encoding="utf-8")
        with (staging / TABLE).open("w", encoding="utf-8", newline="") as file:
            NoduleTable(file).write(analysis.nodules)
        (staging / MARKUPS).write_text(markups_json(analysis.nodules), encoding="utf-8")
        (staging / REPORT).write_text(report_html(analysis), encoding="utf-8")
        write_labels(labels, analysis.scan, staging / OUTLINES)
        for name, content in zip((SEG, SR), dicom_files(), strict=False):
            (staging / name).write_bytes(content)


def _start_dicom(
    analysis: Analysis, labels: NDArray[np.unsignedinteger], helper: Executor | None
) -> Callable[[], Sequence[bytes]]:
    """A function that gives the SEG and the SR or, for other input than DICOM, nothing."""
    scan = analysis.scan
    if not scan.dicom:
        return tuple

    from spicule.reporting.dicom.planes import label_frames

    planes = label_frames(analysis, labels, scan.dicom.stack)
    step_mm = float(scan.source_grid.spacing_mm[0])
    encode = partial(encode_objects, analysis.results, planes, step_mm)
    return helper.submit(encode).result if helper else encode


def label_image(analysis: Analysis) -> NDArray[np.unsignedinteger]:
    """Label n is the nth nodule. Where outlines overlap, the smaller one is on top."""
    labels = np.zeros(analysis.scan.grid.shape_zyx, np.min_scalar_type(len(analysis.outlines)))
    outlined = [(label, outline) for label, outline in enumerate(analysis.outlines, 1) if outline]
    for label, outline in sorted(outlined, key=lambda pair: (-pair[1].areas.sum(), -pair[0])):
        labels[outline.box][outline.mask] = label
    return labels
