"""The SEG, and the SR that points at it.

highdicom takes as long to load as a nodule takes to analyse. So only the functions import it, and
another process can run them while this one analyses.
"""

import io
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spicule.reporting.dicom.planes import Planes
    from spicule.results import Results


def encode_objects(results: "Results", planes: "Planes", step_mm: float) -> tuple[bytes, bytes]:
    """The files of both objects, in the study of the slices that `planes` lie on."""
    from spicule.reporting.dicom.seg import segmentation
    from spicule.reporting.dicom.sources import source_images
    from spicule.reporting.dicom.sr import structured_report

    seg_file, sr_file = io.BytesIO(), io.BytesIO()
    drawn = {label for plane in planes.values() for label in plane[plane > 0].tolist()}
    # Names and ids are copied as the source has them, and the libraries warn of each oddity.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        sources = source_images(list(planes), step_mm=step_mm)
        seg = segmentation(results, planes, sources)
        seg.save_as(seg_file)
        structured_report(results, seg, sources, drawn=drawn).save_as(sr_file)
    return seg_file.getvalue(), sr_file.getvalue()


def load_libraries() -> None:
    """Load what `encode_objects` needs: its modules, and highdicom's tables of the standard."""
    from highdicom import UID, SOPClass
    from pydicom.uid import SegmentationStorage

    import spicule.reporting.dicom.sr  # noqa: F401

    SOPClass(UID(), UID(), 1, UID(), SegmentationStorage, 1, "SEG")
