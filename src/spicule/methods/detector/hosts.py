"""A cohort's images as the detector learns from them, kept on disk so that any number will do."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

from spicule.analysis.detection.volume import Volume
from spicule.analysis.model import Model, load_model
from spicule.cohorts.cohort import Case, Cohort
from spicule.cohorts.outlines import reference_outline
from spicule.cohorts.subjects import with_scans
from spicule.cohorts.whole import listed_in
from spicule.errors import InputError
from spicule.imaging.grid import Grid
from spicule.imaging.lungs import Lungs, find_lungs
from spicule.imaging.read import read_scan
from spicule.imaging.scan import Scan
from spicule.methods.detector.donors import Donor, lift
from spicule.progress import track
from spicule.training.hardware import threads

_UNKNOWN_MM = 10.0
_LUNG_BELOW_HU = -550
_SPOT_MM = 4.0
_CLEARANCE_MM = 3.0
_CROP_MARGIN_MM = np.array([12, 30, 30])
_FEW_SCANS = 30
"""With fewer whole scans than this, each also serves cut in the other two planes."""


@dataclass(frozen=True, eq=False)
class Host:
    """One image: a whole scan if it has `lungs`, or else a crop.

    Attributes:
        marked_lps: Everything that any reader marked, and `marked_mm` its radius.
        weight: How often it is drawn, beside others of its kind.
    """

    volume: Volume
    lungs: Lungs | None
    marked_lps: NDArray[np.float64]
    marked_mm: NDArray[np.float64]
    weight: float = 1.0

    def clear(self, index_zyx: ArrayLike) -> NDArray[np.bool_]:
        """Whether each of (n, 3) places is away from every mark, and so may be a negative."""
        gaps_mm = cdist(self.volume.grid.to_lps(index_zyx), self.marked_lps)
        return np.asarray((gaps_mm > self.marked_mm + _CLEARANCE_MM).all(axis=1))

    @cached_property
    def lung_zyx(self) -> NDArray[np.int16]:
        """A sample of unmarked, aerated places; of any places, if it has none."""
        hu, count = self.volume.hu, 40_000 if self.lungs else 600
        places = np.random.default_rng(hu.size).integers(hu.shape, size=(count, 3), dtype=np.int16)
        keep = (hu[*places.T] < _LUNG_BELOW_HU) & self.clear(places)
        if self.lungs:
            keep &= self.lungs.hold(self.volume.grid.to_lps(places))
        return places[keep] if keep.any() else places


@dataclass(frozen=True, eq=False, kw_only=True)
class Real:
    """A real nodule, where it lies and lifted out. `host` is its image's place in the list."""

    host: int = 0
    center_lps: NDArray[np.float64]
    radius_mm: float
    height_mm: float
    weight: float
    donor: Donor


def prepare(
    cohort: Cohort, folder: Path, random: np.random.Generator
) -> tuple[list[Host], list[Real]]:
    """Read each image once. Whole scans go to a temporary file in `folder`, and are mapped."""
    wholes = {scan.image: listed_in(cohort, scan) for scan in cohort.scans}
    in_wholes = {case.id for listed in wholes.values() for case in listed.cases}
    model = load_model(threads=threads())
    hosts: list[Host] = []
    reals: list[Real] = []
    with tempfile.TemporaryFile(dir=folder) as file:
        for image, listed in track(wholes.items(), "Reading scans", total=len(wholes)):
            scan = read_scan(image)
            found = list(_reals(scan, listed.cases, model, random))
            lungs = whole_lungs(scan, image)
            upright = len(hosts)
            for view, weight in _views(scan) if len(wholes) < _FEW_SCANS else [(scan, 1)]:
                volume = Volume.covering(view, lungs.grid)
                file.write(volume.hu.data)
                unmapped = replace(volume, hu=np.empty(0, np.int16))
                hosts.append(Host(unmapped, lungs, *_marked(listed, found), weight))
            reals += [replace(real, host=upright) for real in found]
        if hosts:
            file.flush()
            hosts = list(_mapped(hosts, np.asarray(np.memmap(file, np.int16, "r"))))

    crops = [case for case in cohort.cases if case.id not in in_wholes]
    for case, scan in with_scans(crops, "Reading nodules"):
        for real in _reals(scan, [case], model, random):
            reals.append(replace(real, host=len(hosts)))
            volume = around(scan, real.center_lps, real.radius_mm)
            hosts.append(Host(volume, None, *_marked(cohort.of([case.patient]), [real])))
    return hosts, reals


def around(scan: Scan, center_lps: ArrayLike, radius_mm: float) -> Volume:
    """The surroundings of a nodule, in an image whose other nodules may not be listed."""
    center = scan.grid.to_index(center_lps)
    reach = (_CROP_MARGIN_MM + radius_mm) / scan.grid.spacing_mm
    return Volume.of(scan, center - reach, center + reach)


def whole_lungs(scan: Scan, image: Path) -> Lungs:
    """The lungs of an image that a cohort lists as a whole scan."""
    if lungs := find_lungs(scan):
        return lungs
    raise InputError(
        f"{image} is listed as a whole scan, but shows no lungs. Remove its row of kind 'scan'."
    )


def _reals(
    scan: Scan, cases: Iterable[Case], model: Model, random: np.random.Generator
) -> Iterator[Real]:
    """Where the cohort has no outline, the shipped outliner draws one."""
    spacing_mm = scan.grid.spacing_mm
    for case in cases:
        outline = (
            reference_outline(case, scan.grid) or model.outliner.trace(scan, case.center_lps)[0]
        )
        if outline is None:
            continue
        levels = np.arange(len(outline.areas)) + outline.corner_zyx[0]
        center = np.array([np.average(levels, weights=outline.areas**2), *outline.center_zyx[1:]])
        gaps_mm = (np.argwhere(outline.mask) + outline.corner_zyx - center) * spacing_mm
        yield Real(
            center_lps=scan.grid.to_lps(center),
            radius_mm=float(np.linalg.norm(gaps_mm, axis=1).max()),
            height_mm=float(outline.areas.sum() / outline.areas.max() * spacing_mm[0]),
            weight=_weight(case),
            donor=lift(scan, outline, random),
        )


def _weight(case: Case) -> float:
    """Nodules that readers agree on are drawn more often, and so is ground glass, which is rare."""
    texture = case.mean_rating("texture") if case.ratings("texture") else 5
    return min(case.readers, 3) ** 2 * (1 + (5 - texture) ** 2 / 5)


def _marked(listed: Cohort, reals: list[Real]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    balls = [
        *((*real.center_lps, real.radius_mm) for real in reals),
        *((*case.center_lps, (case.diameter_mm or _UNKNOWN_MM) / 2) for case in listed.cases),
        *((*spot.center_lps, _SPOT_MM / 2) for spot in listed.spots),
    ]
    table = np.reshape(balls, (-1, 4))
    return table[:, :3], table[:, 3]


def _views(scan: Scan) -> Iterator[tuple[Scan, float]]:
    for axes in ([0, 1, 2], [1, 0, 2], [2, 0, 1]):
        hu = np.ascontiguousarray(scan.hu.transpose(axes))
        grid = Grid(hu.shape, scan.grid.origin_lps, scan.grid.steps_lps[axes])
        yield Scan(hu, grid, grid), 0.3 if axes[0] else 1


def _mapped(hosts: list[Host], voxels: NDArray[np.int16]) -> Iterator[Host]:
    """One mapping serves all the scans, since each mapping holds a file open."""
    for host in hosts:
        grid = host.volume.grid
        own, voxels = np.split(voxels, [math.prod(grid.shape_zyx)])
        yield replace(host, volume=Volume(own.reshape(grid.shape_zyx), grid))
