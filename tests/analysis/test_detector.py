"""The shipped detector's search. Generated scans test the code here, not its accuracy."""

import numpy as np
import pytest

from spicule.analysis.detection.volume import Volume
from spicule.analysis.model import load_model
from spicule.imaging.grid import Grid
from spicule.imaging.lungs import find_lungs
from spicule.imaging.phantom import BLOBS, Blob, chest_phantom
from spicule.imaging.read import read_scan
from spicule.imaging.scan import Scan

HEART = (0, 0, -150)


@pytest.fixture(scope="module")
def detector():
    return load_model(threads=1).detector


def marks_in(marks, center_lps, radius_mm):
    return [m for m in marks if np.linalg.norm(np.subtract(m.center_lps, center_lps)) < radius_mm]


@pytest.mark.parametrize("spacing_mm", [(0.6, 0.55, 0.7), (1.25, 0.7, 0.7), (3, 1.2, 1.2)])
def test_resampling_keeps_each_value_at_its_position(spacing_mm):
    steps = Grid.axial((1, 1, 1), spacing_mm).steps_lps.copy()
    steps[0, 1] = 0.2  # A tilted gantry.
    grid = Grid((40, 50, 60), np.array([-9.0, 5, -70]), steps)

    def ramp(on):
        return on.to_lps(np.moveaxis(np.indices(on.shape_zyx), 0, -1)) @ (30, -20, 25)

    volume = Volume.of(
        Scan(ramp(grid).round().astype(np.int16), grid, grid), (3, 4, 5), (36, 45, 52)
    )
    assert volume.grid.spacing_mm == pytest.approx((max(spacing_mm[0], 1.5), 1, 1), rel=0.04)
    assert np.abs(volume.hu - ramp(volume.grid))[1:-1, 1:-1, 1:-1].max() < 6


def test_a_cube_is_unknown_beyond_a_thin_crop():
    volume = Volume(np.full((2, 40, 40), -800, np.int16), Grid.axial((2, 40, 40), (2.5, 1, 1)))
    levels = volume.cube(np.array([0.5, 20, 20]), 1)[:, 16, 16]
    assert np.flatnonzero(~np.isnan(levels)).tolist() == [6, 7, 8, 9]
    assert levels[6:10] == pytest.approx(-800)


@pytest.mark.parametrize("slice_mm", [1, 3])
def test_each_blob_gives_one_mark(detector, slice_mm):
    scan = chest_phantom(spacing_mm=(slice_mm, 1, 1))
    marks = detector.find(scan, find_lungs(scan))
    assert [len(marks_in(marks, b.center_lps, b.diameter_mm / 2)) for b in BLOBS] == [1, 1, 1]
    assert len(marks) <= len(BLOBS) + 2


def test_a_mass_is_marked(detector):
    mass = Blob((80, 20, 20), 60)
    scan = chest_phantom([mass], spacing_mm=(3, 1, 1))
    assert marks_in(detector.find(scan, find_lungs(scan)), mass.center_lps, mass.diameter_mm / 3)


def test_a_real_scan(detector, lidc_0001):
    scan, nodule = read_scan(lidc_0001), (56.2, 86.3, -115.9)
    marks = detector.find(scan, find_lungs(scan), min_score=0)
    scores = [mark.detection_score for mark in marks]
    assert scores == sorted(scores, reverse=True)
    kept = [mark for mark in marks if mark.detection_score >= detector.info.min_score]
    assert len(marks_in(kept, nodule, 12)) == 1
    assert len(kept) <= 4
    assert not detector.is_vessel(scan, nodule)
    assert detector.is_vessel(scan, HEART)


def test_a_thin_crop_is_never_called_a_vessel(detector):
    grid = Grid.axial((3, 60, 60), (2.5, 1, 1))
    assert not detector.is_vessel(
        Scan(np.full((3, 60, 60), -850, np.int16), grid, grid), (30, 30, 2.5)
    )
