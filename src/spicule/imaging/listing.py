"""Finding the scans under a folder from their headers, and choosing among a study's series."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from spicule.imaging.volumes import is_volume, text_header

if TYPE_CHECKING:
    from spicule.imaging.dicom_stack import Stack

_OUR_OUTLINES = "outlines.nii.gz"
_CHEST_LENGTH_MM = 150
_PROJECTION = re.compile(r"(?<![A-Z])(MIP|MINIP)(?![A-Z])", re.IGNORECASE)
_CHEST = re.compile("CHEST|THORAX|LUNG|BODY|^$", re.IGNORECASE)


@dataclass(frozen=True)
class ListedScan:
    """A scan that was found but not read: a DICOM series, a volume file or a zip.

    Attributes:
        paths: Its files. A folder stands for the files directly in it.
        series_uid: Empty, like all that follows, for a volume file or a zip.
        drawbacks: Whether it is not axial, is a projection, and is labelled as not the chest.
    """

    paths: tuple[Path, ...]
    patient_id: str = ""
    study_uid: str = ""
    series_uid: str = ""
    series_number: str = ""
    description: str = ""
    slices: int = 0
    step_mm: float = 0
    drawbacks: tuple[bool, bool, bool] = (False, False, False)

    @classmethod
    def of(cls, key: tuple[str, str, str], stack: "Stack", paths: Iterable[Path]) -> "ListedScan":
        """Describe the stack of one (patient, study, series)."""
        from spicule.imaging.dicom_headers import text

        header = stack.frames[0].header
        description = text(header, "SeriesDescription")
        return cls(
            tuple(paths),
            *key,
            series_number=text(header, "SeriesNumber"),
            description=description,
            slices=len(stack.frames),
            step_mm=round(stack.usual_step_mm, 2) if stack.frames[1:] else 0,
            drawbacks=(
                bool(abs(stack.normal_lps[2]) < 0.8),
                bool(_PROJECTION.search(f"{text(header, 'ImageType')} {description}")),
                not _CHEST.search(text(header, "BodyPartExamined")),
            ),
        )

    @property
    def key(self) -> tuple[str, str, str]:
        """The patient, the study and the series."""
        return self.patient_id, self.study_uid, self.series_uid

    @property
    def location(self) -> Path:
        """The file, or the deepest folder that holds all of the series."""
        return Path(os.path.commonpath(self.paths))

    def files(self) -> list[Path]:
        """Every file that reading the scan may open."""
        if not self.slices:
            return _files_behind(self.location)
        return [
            file for path in self.paths for file in (files_in(path) if path.is_dir() else [path])
        ]

    def choice_note(self, count: int) -> str:
        """Says that this series was chosen from `count`. Like all warnings, it names no one."""
        return (
            f"Of {count} CT series, number {self.series_number or '(none)'} was chosen as best "
            f"suited: {self.slices} slices, {self.step_mm:g} mm apart. --series chooses another."
        )


@dataclass(frozen=True)
class Listing:
    """What a folder holds.

    Attributes:
        damaged: DICOM files whose headers cannot be read, and folders that cannot be opened.
        others: Each folder with DICOM but no CT series, and what it holds instead.
    """

    scans: tuple[ListedScan, ...]
    damaged: tuple[Path, ...] = ()
    others: tuple[tuple[Path, str], ...] = ()


def list_folder(folder: Path) -> Listing:
    """The scans, and parts of series, directly in `folder`. `read.read_listed` reads one."""
    from spicule.imaging.dicom_headers import read_headers
    from spicule.imaging.dicom_stack import Stack

    if not os.access(folder, os.R_OK):
        return Listing((), (folder,))
    files = files_in(folder)
    scans = [ListedScan((path,)) for path in files if is_scan_file(path)]
    contents = read_headers(files)
    for key, frames in contents.series.items():
        # Naming the folder alone keeps the listing of a large study small.
        paths = [folder] if len(contents.series) == 1 else sorted({frame.path for frame in frames})
        scans.append(ListedScan.of(key, Stack.of(frames), paths))
    others = [] if contents.series else sorted(contents.others)
    held = ((folder, ", ".join(others)),) if others else ()
    return Listing(tuple(scans), tuple(contents.damaged), held)


def merge(listings: Iterable[Listing]) -> Listing:
    """Join the series that are spread over several folders, and drop lone images."""
    parts: dict[object, list[ListedScan]] = defaultdict(list)
    damaged: list[Path] = []
    others: list[tuple[Path, str]] = []
    for listing in listings:
        damaged += listing.damaged
        others += listing.others
        for scan in listing.scans:
            parts[scan.key if scan.slices else scan.paths].append(scan)
    scans = [
        replace(
            max(group, key=lambda part: part.slices),
            paths=tuple(path for part in group for path in part.paths),
            slices=sum(part.slices for part in group),
        )
        for group in parts.values()
    ]
    others += [(scan.location, "a single CT image") for scan in scans if scan.slices == 1]
    return Listing(tuple(scan for scan in scans if scan.slices != 1), tuple(damaged), tuple(others))


def best_series(series: Sequence[ListedScan]) -> ListedScan:
    """The series of a study that is best suited to nodules, by the rule in docs/inputs.md."""

    def rank(scan: ListedScan) -> tuple[object, ...]:
        not_axial, projection, not_chest = scan.drawbacks
        short = scan.slices * scan.step_mm < _CHEST_LENGTH_MM
        number = int(scan.series_number) if scan.series_number.isdecimal() else 0
        return not_axial, projection, short, not_chest, scan.step_mm, -scan.slices, number, scan.key

    return min(series, key=rank)


def is_scan_file(path: Path) -> bool:
    """Whether a file is named as a zip or as a volume, other than one of our own outlines."""
    return (is_volume(path) and path.name != _OUR_OUTLINES) or path.suffix.lower() == ".zip"


def folders_under(root: Path) -> Iterator[Path]:
    """`root` and every folder under it that is not hidden, in order. Links are followed once."""
    seen, waiting = set(), [root]
    while waiting:
        folder = waiting.pop()
        if (real := folder.resolve()) not in seen:
            seen.add(real)
            yield folder
            waiting += [Path(entry) for entry in _entries(folder)[::-1] if entry.is_dir()]


def files_in(folder: Path) -> list[Path]:
    """The files directly in `folder` that are not hidden, in order."""
    return [folder / entry.name for entry in _entries(folder) if entry.is_file()]


def _files_behind(path: Path) -> list[Path]:
    if path.is_dir() or path.name.upper() == "DICOMDIR":
        root = path if path.is_dir() else path.parent
        return [file for folder in folders_under(root) for file in files_in(folder)]
    if path.suffix.lower() in (".mhd", ".nhdr"):
        if data := text_header(path)[1]:
            return [path, data]
    elif is_volume(path) or is_scan_file(path):
        return [path]
    return [path, *files_in(path.parent)]


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            visible = [entry for entry in entries if not entry.name.startswith(".")]
    except PermissionError:
        return []
    return sorted(visible, key=lambda entry: entry.name)
