"""The CT slices that DICOM files hold, from their headers alone."""

import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.filereader import read_partial
from pydicom.uid import DeflatedExplicitVRLittleEndian

from spicule.imaging.limits import inflated_size, unpack_limit
from spicule.imaging.volumes import is_dicom

_KINDS = {"MR": "MRI"} | dict.fromkeys(("CR", "DX", "RG", "XA", "MG"), "X-ray")
_MODALITY_TAG = 0x00080060
_CT_STORAGE = "1.2.840.10008.5.1.4.1.1.2"


@dataclass(frozen=True, eq=False)
class Frame:
    """One slice: a file, or one frame of a multi-frame file.

    Attributes:
        steps_lps: The moves, in mm, to the next row and to the next column.
        pixels_at: Where in the file its header ends. None if the file is deflated.
    """

    path: Path
    index: int
    header: pydicom.Dataset
    shape: tuple[int, int]
    position_lps: NDArray[np.float64]
    steps_lps: NDArray[np.float64]
    slope: float
    intercept: float
    thickness_mm: float
    pixels_at: int | None

    @property
    def normal_lps(self) -> NDArray[np.float64]:
        """The direction in which DICOM counts slices."""
        normal = np.cross(self.steps_lps[1], self.steps_lps[0])
        return normal / (np.linalg.norm(normal) or 1)


@dataclass
class Contents:
    """What a set of files holds.

    Attributes:
        series: The CT slices of each (patient, study, series).
        others: The kinds of DICOM object that are not CT slices.
        damaged: DICOM files whose header is cut short or places no slice.
    """

    series: dict[tuple[str, str, str], list[Frame]] = field(
        default_factory=lambda: defaultdict(list)
    )
    others: set[str] = field(default_factory=set)
    damaged: list[Path] = field(default_factory=list)


def read_headers(paths: Iterable[Path]) -> Contents:
    """Sort files by what they hold. Files that are not DICOM are passed over."""
    contents = Contents()
    for path in paths:
        try:
            # Exports break the standard in many harmless ways, and pydicom warns of each.
            with warnings.catch_warnings(action="ignore"):
                if is_dicom(path):
                    _add(path, contents)
        except Exception:
            contents.damaged.append(path)
    return contents


def text(header: pydicom.Dataset, keyword: str) -> str:
    """An attribute as text; empty if it is absent."""
    value = header.get(keyword)
    return "" if value is None else str(value).strip()


def frame_value(header: pydicom.Dataset, index: int, macro: str, keyword: str) -> Any:
    """An attribute of one frame: its own, else the shared one, else the file's."""
    for groups, item in (
        (header.get("PerFrameFunctionalGroupsSequence"), index),
        (header.get("SharedFunctionalGroupsSequence"), 0),
    ):
        if groups and (found := groups[item].get(macro)) and keyword in found[0]:
            return found[0].get(keyword)
    return header.get(keyword)


def read_frame(
    path: Path, header: pydicom.Dataset, index: int, pixels_at: int | None = None
) -> Frame:
    """Where one frame lies, and how its values are scaled."""

    def numbers(macro: str, keyword: str, *shape: int) -> NDArray[np.float64]:
        values = np.array(list(frame_value(header, index, macro, keyword)), np.float64)
        return np.asarray_chkfinite(values).reshape(shape)

    def number(macro: str, keyword: str, default: float) -> float:
        return float(frame_value(header, index, macro, keyword) or default)

    along_row, along_column = numbers("PlaneOrientationSequence", "ImageOrientationPatient", 2, 3)
    spacing_mm = numbers("PixelMeasuresSequence", "PixelSpacing", 2, 1)
    return Frame(
        path,
        index,
        header,
        shape=(int(header.Rows), int(header.Columns)),
        position_lps=numbers("PlanePositionSequence", "ImagePositionPatient", 3),
        steps_lps=np.array([along_column, along_row]) * spacing_mm,
        slope=number("PixelValueTransformationSequence", "RescaleSlope", 1),
        intercept=number("PixelValueTransformationSequence", "RescaleIntercept", 0),
        thickness_mm=number("PixelMeasuresSequence", "SliceThickness", 0),
        pixels_at=pixels_at,
    )


def _read_header(path: Path) -> tuple[pydicom.Dataset, int | None]:
    """A CT's header and where it ends, or the start of another object: a report is slow to read."""
    with path.open("rb") as file:
        meta = file.read(512)
        if deflated := DeflatedExplicitVRLittleEndian.encode() in meta:
            # pydicom inflates such a file whole, even to read its header.
            file.seek(144 + int.from_bytes(meta[140:144], "little"))
            limit = unpack_limit(path.stat().st_size)
            if inflated_size(file, wbits=-zlib.MAX_WBITS, stop=limit) > limit:
                raise ValueError("It inflates past the limit.")
        if _CT_STORAGE.encode() not in meta:
            file.seek(0)
            start = read_partial(file, lambda tag, *_: tag > _MODALITY_TAG, force=True)
            if start.get("Modality") != "CT":
                return start, None
        file.seek(0)
        header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        return header, None if deflated else file.tell()


def _add(path: Path, contents: Contents) -> None:
    header, pixels_at = _read_header(path)
    if "DirectoryRecordSequence" in header:
        return
    modality = header.Modality
    ct_class = text(header, "SOPClassUID").startswith(_CT_STORAGE)
    if modality != "CT":
        contents.others.add(_KINDS.get(modality, modality))
    elif "LOCALIZER" in text(header, "ImageType"):
        contents.others.add("CT localizer")
    elif header.get("SamplesPerPixel", 1) != 1 or not (
        ct_class or "ImagePositionPatient" in header
    ):
        contents.others.add("CT screen capture")
    else:
        # Only a frame with a position of its own counts, whatever NumberOfFrames claims.
        count = len(header.get("PerFrameFunctionalGroupsSequence", ())) or 1
        if count != int(header.get("NumberOfFrames") or 1):
            contents.damaged.append(path)
            return
        frames = [read_frame(path, header, index, pixels_at) for index in range(count)]
        keywords = ("PatientID", "StudyInstanceUID", "SeriesInstanceUID")
        patient, study, series = (text(header, keyword) for keyword in keywords)
        contents.series[patient, study, series] += frames
