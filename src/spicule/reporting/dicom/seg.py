"""The outlines as a DICOM Segmentation: segment n is the nth nodule."""

from collections.abc import Sequence

import highdicom as hd
import numpy as np
from pydicom import Dataset

from spicule.reporting.dicom import codes
from spicule.reporting.dicom.identity import NAME, algorithm_version, new_instance
from spicule.reporting.dicom.planes import Planes
from spicule.reporting.wording import headline, nodule_title
from spicule.results import Flag, Nodule, Results

_MAX_LABEL_BYTES = 64


def segmentation(
    results: Results, planes: Planes, sources: Sequence[Dataset]
) -> hd.seg.Segmentation:
    """A nodule with no voxels keeps its segment, which has no frames."""
    algorithm = hd.AlgorithmIdentificationSequence(
        NAME, codes.ARTIFICIAL_INTELLIGENCE, algorithm_version(results)
    )
    segments = [(_title(nodule), _origin(nodule)) for nodule in results.nodules]
    descriptions = [
        hd.seg.SegmentDescription(
            number,
            _label(title),
            codes.ABNORMAL_STRUCTURE,
            codes.NODULE,
            origin,
            None if origin == "MANUAL" else algorithm,
            tracking_uid=hd.UID(),
            tracking_id=title,
            anatomic_regions=[codes.LUNG],
        )
        for number, (title, origin) in enumerate(segments or [(headline(results), "AUTOMATIC")], 1)
    ]
    # highdicom derives from many single-frame files, or from one multi-frame file.
    multi_frame = "PerFrameFunctionalGroupsSequence" in sources[0]
    positions = [
        hd.PlanePositionSequence("PATIENT", frame.position_lps.tolist()) for frame in planes
    ]
    return hd.seg.Segmentation(
        source_images=sources[:1] if multi_frame else sources,
        further_source_images=sources[1:] if multi_frame else None,
        plane_positions=positions if multi_frame else None,
        pixel_array=np.stack(list(planes.values())),
        segmentation_type="BINARY",
        segment_descriptions=descriptions,
        content_label="NODULES",
        content_description="Unverified. For research only.",
        **new_instance("outlines", series_number=9001),
    )


def _title(nodule: Nodule) -> str:
    title = "".join(letter if letter.isprintable() else " " for letter in nodule_title(nodule))
    return f"{title} (no nodule found)" if Flag.NO_NODULE in nodule.flags else title


def _label(title: str) -> str:
    """A label is short and holds no backslash; the tracking id keeps the whole title."""
    return title.replace("\\", "/").encode()[:_MAX_LABEL_BYTES].decode(errors="ignore")


def _origin(nodule: Nodule) -> str:
    if nodule.outline_given:
        return "MANUAL"
    return "SEMIAUTOMATIC" if nodule.detection_score is None else "AUTOMATIC"
