"""Holding a cohort's nodules in memory, each with just the voxels around it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from spicule.analysis.points import MARGIN_MM
from spicule.analysis.view import Subject
from spicule.cohorts.cohort import Case
from spicule.cohorts.outlines import reference_outline
from spicule.errors import InputError
from spicule.imaging.read import read_scan
from spicule.imaging.scan import Scan
from spicule.nodules.outline import Outline
from spicule.progress import track

_CONTEXT_MM = np.array([12, 40, 40])


def with_scans(cases: Sequence[Case], description: str) -> Iterator[tuple[Case, Scan]]:
    """Each case with its image. Cases that share an image come together, so it is read once."""
    by_image: dict[Path, list[Case]] = defaultdict(list)
    for case in cases:
        by_image[case.image].append(case)
    for image, group in track(by_image.items(), description, total=len(by_image)):
        scan = read_scan(image)
        for case in group:
            if not scan.grid.contains(case.center_lps, margin_mm=MARGIN_MM):
                position = ", ".join(f"{value:.1f}" for value in case.center_lps)
                raise InputError(
                    f"Nodule {case.id} is at ({position}), outside {image}. "
                    "Give x, y and z as LPS millimetres."
                )
            yield case, scan


def cut_out(scan: Scan, outline: Outline) -> Subject:
    """An outlined nodule in a copy of its surroundings, so that the scan need not be kept."""
    box, local = outline.within(np.ceil(_CONTEXT_MM / scan.grid.spacing_mm).astype(int))
    hu, origin_lps = scan.hu[box].copy(), scan.grid.to_lps([side.start for side in box])
    grid = replace(scan.grid, shape_zyx=hu.shape, origin_lps=origin_lps)
    return Subject.of(Scan(hu, grid, grid), local)


def reference_subjects(cases: Sequence[Case]) -> list[tuple[Case, Subject]]:
    """The cases that have a reference outline, each cut out under it."""
    outlined = [case for case in cases if any(reading.mask for reading in case.readings)]
    return [
        (case, cut_out(scan, outline))
        for case, scan in with_scans(outlined, "Reading outlines")
        if (outline := reference_outline(case, scan.grid))
    ]


def check_learnable(cases: Sequence[Case], *, min_patients: int = 2) -> None:
    """Refuse training nodules of too few patients, or of one class only."""
    malignant = sum(bool(case.malignant) for case in cases)
    patients = len({case.patient for case in cases})
    if patients < min_patients or malignant in (0, len(cases)):
        raise InputError(
            f"There are {len(cases)} usable nodules to train on, {malignant} of them malignant, "
            f"from {patients} patients. Give both benign and malignant nodules, "
            f"from at least {min_patients} patients."
        )
