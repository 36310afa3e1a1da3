"""The source series as highdicom needs it: complete, valid and of one geometry."""

from collections.abc import Sequence

from highdicom import UID, PixelMeasuresSequence, PlaneOrientationSequence
from pydicom import Dataset
from pydicom.uid import CTImageStorage
from pydicom.valuerep import DA, TM, format_number_as_ds

from spicule.imaging.dicom_headers import Frame, frame_value

# Study, patient, trial, relationship, image and visit; not the acquisition or private groups.
_GROUPS = {0x0008, 0x0010, 0x0012, 0x0020, 0x0028, 0x0032, 0x0038}
_EMPTY_IF_UNKNOWN = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
)
_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")


def source_images(frames: Sequence[Frame], *, step_mm: float) -> list[Dataset]:
    """A repaired copy of each file's header; the scan's own are left as they are."""
    shared = _study(frames[0].header) | _geometry(frames[0], step_mm)
    images = []
    for header in {id(frame.header): frame.header for frame in frames}.values():
        image = Dataset()
        for keyword, value in shared.items():
            setattr(image, keyword, value)
        image.SOPInstanceUID = header.get("SOPInstanceUID") or UID()
        for keyword in (
            "ImagePositionPatient",
            "NumberOfFrames",
            "PerFrameFunctionalGroupsSequence",
        ):
            if keyword in header:
                image[keyword] = header[keyword]
        images.append(image)
    return images


def _study(header: Dataset) -> dict[str, object]:
    """What de-identification removed or garbled is left empty; a missing UID is made anew."""
    kept = header[0x00080006:0x00390000]
    # Reading every nested element decodes it, so that it is written as UTF-8.
    for _ in kept.iterall():
        pass
    values: dict[str, object] = dict.fromkeys(_EMPTY_IF_UNKNOWN, "")
    for element in kept:
        if element.tag.group in _GROUPS and element.keyword and _valid(element.VR, element.value):
            values[element.keyword] = element.value
    if values["PatientSex"] not in ("M", "F", "O"):
        values["PatientSex"] = ""
    sop_class = header.get("SOPClassUID")
    values["SOPClassUID"] = sop_class if sop_class and not sop_class.is_private else CTImageStorage
    return values | {keyword: header.get(keyword) or UID() for keyword in _UIDS}


def _valid(vr: str, value: object) -> bool:
    try:
        if vr in ("DA", "TM"):
            (DA if vr == "DA" else TM)(value)
    except ValueError:
        return False
    return True


def _geometry(frame: Frame, step_mm: float) -> dict[str, object]:
    """One orientation for all slices, and the true spacing, whatever the files claim."""
    header, index = frame.header, frame.index
    orientation = frame_value(header, index, "PlaneOrientationSequence", "ImageOrientationPatient")
    pixel_mm = frame_value(header, index, "PixelMeasuresSequence", "PixelSpacing")
    thickness_mm = frame.thickness_mm if frame.thickness_mm > 0 else step_mm
    groups = Dataset()
    groups.PlaneOrientationSequence = PlaneOrientationSequence("PATIENT", orientation)
    groups.PixelMeasuresSequence = PixelMeasuresSequence(pixel_mm, thickness_mm, step_mm)
    return {
        "ImageOrientationPatient": orientation,
        "PixelSpacing": pixel_mm,
        "SliceThickness": format_number_as_ds(thickness_mm),
        "SpacingBetweenSlices": format_number_as_ds(step_mm),
        "SharedFunctionalGroupsSequence": [groups],
    }
