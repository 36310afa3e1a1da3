"""From file to result: other forms of a scan or a list give the clean file's answer.

tests/imaging shows for every form that the volume is the same; these cross the whole pipeline.
"""

import json
import subprocess
import sys

import numpy as np
import pytest
from dicom_files import write_series
from scan_forms import FORMS, PROGRAMS, small_ct
from scipy import ndimage

import spicule
from spicule.analysis.marks import read_marks
from spicule.analysis.model import load_model
from spicule.analysis.pipeline import analyze_marks
from spicule.imaging.grid import Grid
from spicule.imaging.phantom import BLOBS, chest_phantom
from spicule.nodules.mark import Mark
from spicule.nodules.outline import Outline, dice
from spicule.nodules.ratings import SCALES
from spicule.processes import one_process
from spicule.reporting.dicom.objects import load_libraries

REAL_NODULE = (56.2, 86.3, -115.9)


def around(scan, center):
    corner = scan.grid.to_index(center).round().astype(int) - (12, 56, 56)
    hu = scan.hu[tuple(map(slice, corner, np.add(corner, (24, 112, 112))))]
    return hu, Grid(hu.shape, scan.grid.to_lps(corner), scan.grid.steps_lps)


@pytest.fixture(scope="module")
def clean():
    """The surroundings of a generated nodule, its centre, and the answer for the whole scan."""
    scan, center = chest_phantom(spacing_mm=(2.5, 1, 1)), BLOBS[0].center_lps
    (nodule,) = spicule.analyze(scan, at=[center]).nodules
    assert nodule.malignancy_probability is not None
    return around(scan, center), center, nodule.model_dump()


def assert_same(found, expected):
    tolerances = {scale.name: 0.1 for scale in SCALES} | dict.fromkeys("xyz", 0.5)
    for name, tolerance in (tolerances | {"malignancy_probability": 0.02}).items():
        assert found[name] == pytest.approx(expected[name], abs=tolerance), name


def run(*arguments):
    command = [sys.executable, "-m", "spicule", "analyze", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_every_form_of_the_real_scan(lidc_0001, tmp_path, program):
    scan = spicule.read_scan(lidc_0001)
    hu, grid = around(scan, REAL_NODULE)
    for name, write in FORMS.items():
        if name in PROGRAMS:
            program(PROGRAMS[name])
        (tmp_path / name).mkdir()
        read = spicule.read_scan(write(hu[:3], grid, tmp_path / name))
        np.testing.assert_array_equal(read.hu, hu[:3], name)

    (expected,) = spicule.analyze(scan, at=[REAL_NODULE]).nodules
    assert expected.malignancy_probability is not None
    for name in ("prone", "enhanced_multiframe", "mirrored.nii"):
        path = FORMS[name](hu, grid, tmp_path / name)
        (found,) = spicule.analyze(path, at=[REAL_NODULE]).nodules
        assert_same(found.model_dump(), expected.model_dump())


def test_a_second_process_writes_the_seg_of_every_dicom_form(tmp_path, program):
    hu, grid = small_ct()
    mark = Mark((0, 0, 0), outline=Outline(np.ones((2, 3, 4), bool), (1, 2, 3)))
    model, written = load_model(), 0
    with one_process("spawn") as helper:
        helper.submit(load_libraries).result()
        for name, write in FORMS.items():
            if name in PROGRAMS:
                program(PROGRAMS[name])
            (tmp_path / name).mkdir()
            if (scan := spicule.read_scan(write(hu, grid, tmp_path / name))).dicom:
                spicule.write_results(analyze_marks(scan, [mark], model), tmp_path, helper=helper)
                (again,) = read_marks(tmp_path / "seg.dcm", scan)
                assert dice(again.outline, mark.outline) == 1, name
                written += 1
    assert written > 20


def test_tilted_scan_has_the_same_nodule_at_the_same_place(clean, tmp_path):
    (hu, grid), center, expected = clean
    steps = grid.steps_lps.copy()
    steps[1] = grid.spacing_mm[1] * np.array([0, np.cos(0.25), np.sin(0.25)])
    tilted = Grid(hu.shape, center - grid.to_index(center) @ steps, steps)
    indices = grid.to_index(tilted.to_lps(np.moveaxis(np.indices(hu.shape), 0, -1)))
    values = ndimage.map_coordinates(hu, np.moveaxis(indices, -1, 0), mode="nearest")
    analysis = spicule.analyze(write_series(values, tilted, tmp_path), at=[center])
    upright = spicule.analyze(spicule.Scan(hu, grid, grid), at=[center])
    np.testing.assert_allclose(
        analysis.scan.grid.to_lps(analysis.outlines[0].center_zyx),
        grid.to_lps(upright.outlines[0].center_zyx),
        atol=1,
    )
    assert analysis.nodules[0].volume_mm3 == pytest.approx(expected["volume_mm3"], rel=0.15)


def test_command_line_with_a_table_then_with_its_own_outlines(clean, tmp_path):
    volume, (x, y, z), expected = clean
    scan = FORMS["feet_first"](*volume, tmp_path / "Zoé's scan")
    cells = ";".join(str(float(value)).replace(".", ",") for value in (-x, -y, z))
    (tmp_path / "list.csv").write_text(f"Nodules\nID;X;Y;Z\n007;{cells}\n")
    done = run(scan, "--nodules", tmp_path / "list.csv", "--frame", "ras", "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    (nodule,) = json.loads((tmp_path / "out" / "results.json").read_bytes())["nodules"]
    assert nodule["id"] == "007"
    assert_same(nodule, expected)
    for name in ("outlines.nii.gz", "seg.dcm"):
        (again,) = spicule.analyze(scan, nodules=tmp_path / "out" / name).nodules
        assert again.volume_mm3 == pytest.approx(nodule["volume_mm3"], abs=0.1)


def test_command_line_refusal_is_one_message_and_no_output(tmp_path):
    hu = np.random.default_rng(0).integers(0, 256, (4, 8, 8))
    scan = FORMS["lps.nii.gz"](hu, Grid.axial(hu.shape, (1, 1, 1)), tmp_path)
    done = run(scan, "--at", "1,1,1", "-o", tmp_path / "out")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "not in Hounsfield units" in done.stderr
    assert not (tmp_path / "out").exists()
