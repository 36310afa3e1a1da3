"""Every form of a scan gives the same volume, a stated warning, or a plain refusal."""

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
from dicom_files import save, slices, write_series
from scan_forms import (
    FORMS,
    PROGRAMS,
    itk_image,
    nifti_image,
    other_object,
    small_ct,
    turned,
    write_itk,
    write_nibabel,
)

from spicule import InputError, read_scan
from spicule.imaging.grid import Grid
from spicule.imaging.listing import folders_under, list_folder, merge
from spicule.imaging.read import read_listed

HU, GRID = small_ct()


def assert_same(scan, hu=HU, grid=GRID):
    assert scan.hu.dtype == np.int16
    assert scan.hu.flags.c_contiguous
    np.testing.assert_array_equal(scan.hu, hu)
    np.testing.assert_allclose(scan.grid.origin_lps, grid.origin_lps, atol=1e-3)
    np.testing.assert_allclose(scan.grid.steps_lps, grid.steps_lps, atol=1e-5)


def refusal(source, **options):
    with pytest.raises(InputError) as caught:
        read_scan(source, **options)
    return str(caught.value)


def at_heights(heights_mm):
    """Slices at any heights, in which tissue grows denser by 10 HU a millimetre."""
    hu = np.broadcast_to(10 * np.array(heights_mm)[:, None, None] - 900, (len(heights_mm), 4, 4))
    datasets = slices(hu, GRID)
    for dataset, height in zip(datasets, heights_mm, strict=True):
        dataset.ImagePositionPatient = [0, 0, height]
    return datasets


@pytest.mark.parametrize("name", FORMS)
def test_form_gives_the_clean_volume(name, tmp_path, program):
    if name in PROGRAMS:
        program(PROGRAMS[name])
    scan = read_scan(FORMS[name](HU, GRID, tmp_path))
    assert_same(scan)
    assert scan.warnings == ()


def test_image_in_memory():
    assert_same(read_scan(itk_image(*turned(HU, GRID, (1, 0, 2), (2,)))))


@pytest.mark.parametrize("side", [768, 1024])
def test_large_matrix(side, tmp_path):
    hu, grid = small_ct((2, side, side), (1, 0.35, 0.35))
    assert_same(read_scan(write_series(hu, grid, tmp_path)), hu, grid)


def test_gantry_tilt_and_skew_are_kept(tmp_path):
    steps = GRID.steps_lps.copy()
    steps[1] = 0.8 * np.array([0, np.cos(0.35), -np.sin(0.35)])
    tilted = Grid(HU.shape, GRID.origin_lps, steps)
    assert_same(read_scan(write_series(HU, tilted, tmp_path)), HU, tilted)
    assert_same(read_scan(write_nibabel(nifti_image(HU, tilted), tmp_path / "t.nii")), HU, tilted)


@pytest.mark.parametrize("name", ["dicom_folder", "feet_first"])
def test_headers_follow_the_slices_and_hold_no_pixels(name, tmp_path):
    scan = read_scan(FORMS[name](HU, GRID, tmp_path))
    heights = [header.ImagePositionPatient[2] for header in scan.dicom.headers]
    assert heights == [scan.grid.to_lps((z, 0, 0))[2] for z in range(len(HU))]
    assert not any("PixelData" in header for header in scan.dicom.headers)


def test_slice_exported_twice(tmp_path):
    datasets = slices(HU, GRID)
    scan = read_scan(save([*datasets, datasets[2]], tmp_path))
    assert_same(scan)
    assert scan.warnings == ("1 slice(s) were exported twice; the copies were left out.",)


def test_two_images_at_one_position_keep_the_lowest_instance_number(tmp_path):
    rival = slices(HU[:, ::-1], GRID, InstanceNumber=10, SOPInstanceUID="1.1")[2]
    scan = read_scan(save([rival, *slices(HU, GRID)], tmp_path))
    assert_same(scan)
    assert "lowest instance number" in scan.warnings[0]


def test_image_of_another_orientation_in_the_series(tmp_path):
    datasets = slices(HU, GRID)
    stray = other_object(
        datasets[0],
        SeriesInstanceUID=datasets[0].SeriesInstanceUID,
        ImageOrientationPatient=[1, 0, 0, 0, 0, -1],
    )
    scan = read_scan(save([stray, *datasets], tmp_path))
    assert_same(scan)
    assert "1 image(s) of the series were left out" in scan.warnings[0]


@pytest.mark.parametrize(
    ("heights_mm", "step_mm", "warning"),
    [
        ([0, 1, 2, 3, 4, 5.5, 7, 8.5, 10], 1, "unevenly spaced, 1 to 1.5 mm"),
        ([0, 1, 2, 3, 4, 6, 8, 10, 12], 1, "in 4 place(s)"),
        ([0, 2, 4, 10, 12, 14], 2, "gap of 6 mm between z = 4 and 10"),
    ],
)
def test_slices_keep_their_true_positions(heights_mm, step_mm, warning, tmp_path):
    scan = read_scan(save(at_heights(heights_mm), tmp_path))
    heights = np.arange(0, heights_mm[-1] + 1, step_mm)
    np.testing.assert_allclose(
        [scan.grid.to_lps((z, 0, 0))[2] for z in range(len(scan.hu))], heights
    )
    np.testing.assert_array_equal(scan.hu[:, 0, 0], 10 * heights - 900)
    assert warning in scan.warnings[0]


def test_rounded_positions_are_even(tmp_path):
    scan = read_scan(save(at_heights([round(0.625 * z, 1) for z in range(17)]), tmp_path))
    assert (len(scan.hu), scan.grid.spacing_mm[0], scan.warnings) == (17, pytest.approx(0.625), ())


def test_wide_gap_is_refused(tmp_path):
    message = refusal(save(at_heights([0, 2, 4, 30, 32]), tmp_path))
    assert "gap of 26 mm between z = 4 and 30" in message


def test_slices_that_shift_sideways_are_refused(tmp_path):
    datasets = at_heights([0, 1, 2, 3])
    datasets[1].ImagePositionPatient = [5, 0, 1]
    assert "shift sideways by up to 5.0 mm" in refusal(save(datasets, tmp_path))


def test_cut_off_pixels_are_refused(tmp_path):
    path = write_series(HU, GRID, tmp_path) / "0002.dcm"
    path.write_bytes(path.read_bytes()[:-50])
    assert "0002.dcm, the slice at (-20.5, 31.25, -135) mm" in refusal(tmp_path)


@pytest.mark.parametrize("number", [0, 3])
def test_file_cut_anywhere_is_never_passed_over_in_silence(number, tmp_path):
    path = write_series(HU, GRID, tmp_path) / f"{number:04}.dcm"
    whole = path.read_bytes()
    for length in range(132, len(whole), 41):
        path.write_bytes(whole[:length])
        try:
            scan = read_scan(tmp_path)
        except InputError as error:
            assert path.name in str(error)
        else:
            assert "damaged or cut short" in scan.warnings[-1]
            np.testing.assert_allclose(scan.grid.steps_lps, GRID.steps_lps)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.mha", "z.mha", "a.nrrd", "z.nrrd"])
def test_cut_off_volume_is_refused(name, tmp_path):
    path = write_itk(HU, GRID, tmp_path / name, compress=name[0] == "z")
    path.write_bytes(path.read_bytes()[:-200])
    assert "damaged or cut short" in refusal(path)


@pytest.mark.parametrize("name", ["z.nii.gz", "z.mha", "z.nrrd"])
def test_corrupt_compressed_volume_is_refused(name, tmp_path):
    path = write_itk(*small_ct((6, 100, 100)), tmp_path / name, compress=True)
    data = bytearray(path.read_bytes())
    data[-200] ^= 1
    path.write_bytes(data)
    assert "damaged or cut short" in refusal(path)


def test_thick_slices_are_flagged(tmp_path):
    assert read_scan(itk_image(*small_ct(spacing_mm=(3, 1, 1)))).warnings == ()
    apart = read_scan(itk_image(*small_ct(spacing_mm=(5, 1, 1))))
    overlapping = read_scan(write_series(HU, GRID, tmp_path, SliceThickness=5))
    for scan in (apart, overlapping):
        assert "5 mm thick" in scan.warnings[0]
        assert "less reliable" in scan.warnings[0]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Series 4 is the best; each other one fails by one step of the rule."""
    folder = tmp_path_factory.mktemp("study")
    long, thin = small_ct((7, 8, 8), (22, 1, 1)), small_ct((8, 8, 8), (20, 1, 1))
    finer = small_ct((9, 8, 8), (18, 1, 1))
    for number, (scan, options) in enumerate(
        [
            (long, {}),
            (small_ct((9, 8, 8), (1, 1, 1)), {}),
            (turned(*small_ct((8, 9, 8), (1, 18, 1)), (1, 0, 2)), {}),
            (thin, {"BodyPartExamined": "CHEST"}),
            (finer, {"SeriesDescription": "Lung MIP"}),
            (finer, {"BodyPartExamined": "HEAD"}),
        ],
        1,
    ):
        write_series(*scan, folder / str(number), SeriesNumber=number, **options)
    return folder


def test_best_series_is_chosen_and_named(study):
    scan = read_scan(study)
    assert scan.dicom.headers[0].SeriesNumber == 4
    assert "Of 6 CT series, number 4 was chosen" in scan.warnings[0]


def test_series_option_takes_a_number_or_a_uid(study):
    scan = read_scan(study, series="2")
    assert (scan.dicom.headers[0].SeriesNumber, scan.warnings) == (2, ())
    assert read_scan(study, series=scan.dicom.uid).dicom.uid == scan.dicom.uid
    assert scan.dicom.uid in refusal(study, series="99")


@pytest.mark.parametrize("other", [{"PatientID": "P2"}, {"StudyID": "2"}])
def test_several_studies_are_refused_and_listed_but_can_be_found(other, tmp_path):
    save(slices(HU, GRID), tmp_path, "a{}")
    save(slices(HU[::-1], GRID, **other), tmp_path, "b{}")
    first, second = merge(map(list_folder, folders_under(tmp_path))).scans
    message = refusal(tmp_path)
    assert all(word in message for word in (first.series_uid, second.series_uid, "spicule batch"))
    assert_same(read_listed(first))
    assert_same(read_listed(second), HU[::-1])


def test_listing_joins_folders_and_survives_a_link_loop(tmp_path):
    FORMS["nested_folders"](HU, GRID, tmp_path)
    FORMS["lps.nii.gz"](HU, GRID, tmp_path)
    (tmp_path / "patient" / "loop").symlink_to(tmp_path)
    volume, series = merge(map(list_folder, folders_under(tmp_path))).scans
    assert (series.slices, series.location) == (len(HU), tmp_path / "patient" / "study")
    assert_same(read_listed(volume))
    assert_same(read_listed(series))


def _chest_like():
    """Air, lung and soft tissue with noise, and padding in one corner."""
    hu = np.random.default_rng(0).normal(0, 25, HU.shape) + np.repeat([-1000, -850, 40], 4)
    hu[:, :3, :3] = -3024
    return hu


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda hu: (hu.clip(-1000, 400) + 1000) / 1400, "as dark as lung"),
        (lambda hu: ((hu.clip(-1000, 400) + 1000) / 5.5).astype(np.uint8), "as dark as lung"),
        (lambda hu: (hu - hu.mean()) / hu.std(), "as dark as lung"),
        (lambda hu: hu.clip(-160, 240), "windowed"),
        (lambda hu: hu.clip(-1024) + 1024, "offset by 1024"),
        (lambda hu: hu + 1024, "offset by 1024"),
        (lambda hu: hu.clip(-2000) + 1024, "offset by 1024"),
        (lambda hu: hu - 1024, "applied twice"),
    ],
)
def test_other_intensities_are_refused(change, cause):
    assert read_scan(itk_image(_chest_like(), GRID)).hu.min() == -1024
    message = refusal(itk_image(change(_chest_like()), GRID))
    assert "not in Hounsfield units" in message
    assert cause in message


def test_dicom_without_its_intercept_is_refused(tmp_path):
    write_series(_chest_like(), GRID, tmp_path, RescaleIntercept=None)
    assert "offset by 1024" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("count", "modality", "said"), [(6, "MR", "MRI"), (1, "DX", "X-ray"), (1, "CT", "single CT")]
)
def test_other_modalities_are_refused(count, modality, said, tmp_path):
    write_series(HU[:count], GRID, tmp_path, Modality=modality)
    assert said in refusal(tmp_path)
    assert said in refusal(tmp_path / "0000.dcm")


def test_nifti_that_cannot_tell_left_from_right_is_refused(tmp_path):
    image = nifti_image(HU, GRID)
    image.set_qform(image.affine @ np.diag([-1, 1, 1, 1]), code="scanner")
    assert "mirror images" in refusal(write_nibabel(image, tmp_path / "a.nii"))
    image.set_qform(None, code=0)
    image.set_sform(None, code=0)
    assert "codes are 0" in refusal(write_nibabel(image, tmp_path / "b.nii"))


def test_nifti_whose_forms_differ_follows_its_sform_and_says_so(tmp_path):
    image = nifti_image(HU, GRID)
    image.header.set_qform(np.eye(4), code="scanner")
    scan = read_scan(write_nibabel(image, tmp_path / "a.nii"))
    assert_same(scan)
    assert "The sform was used" in scan.warnings[0]


def test_what_is_not_one_volume_is_refused(tmp_path):
    assert "holds no CT scan" in refusal(tmp_path)
    assert "does not exist" in refusal(tmp_path / "absent.nii")
    assert "not one 3D volume" in refusal(sitk.GetImageFromArray(HU[0]))
    series = write_nibabel(nifti_image(np.stack([HU, HU]), GRID), tmp_path / "time.nii")
    assert "12 x 10 x 6 x 2" in refusal(series)
    (tmp_path / "junk.nii.gz").write_text("not an image")
    assert "damaged" in refusal(tmp_path / "junk.nii.gz")
    assert "holds 2 volumes" in refusal(tmp_path)
    assert "voxels of 0.001 x" in refusal(itk_image(*small_ct(spacing_mm=(1, 1, 0.001))))


def test_real_series_agrees_with_itk(lidc_0001):
    scan = read_scan(lidc_0001)
    folder = next(lidc_0001.glob("CT*"))
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    grid = Grid.axial((133, 512, 512), image.GetSpacing()[::-1], image.GetOrigin())
    assert_same(scan, sitk.GetArrayViewFromImage(image).clip(-1024), grid)
    assert scan.warnings == ()


def test_real_crops_agree_with_itk(data):
    for path in sorted((data / "lidc-nodules" / "images").iterdir())[::40]:
        image = sitk.DICOMOrient(sitk.ReadImage(path), "LPS")
        hu = sitk.GetArrayFromImage(image)
        grid = Grid.axial(hu.shape, image.GetSpacing()[::-1], image.GetOrigin())
        assert_same(read_scan(path), hu, grid)


def test_an_implicit_length_that_spells_two_capitals_is_not_taken_for_a_vr(tmp_path):
    hu, grid = small_ct((2, 102, 102))  # 20,808 bytes a slice, which begins "HQ".
    assert_same(read_scan(FORMS["without_preamble"](hu, grid, tmp_path)), hu, grid)


@pytest.mark.parametrize("implicit", [True, False])
def test_a_file_that_misnames_its_encoding(implicit, tmp_path):
    for number, dataset in enumerate(slices(HU, GRID)):
        dataset.file_meta.TransferSyntaxUID = "1.2.840.10008.1.2" + ".1" * implicit
        dataset.preamble = bytes(128)
        options = {"implicit_vr": implicit, "little_endian": True, "force_encoding": True}
        dataset.save_as(tmp_path / str(number), **options)
    assert_same(read_scan(tmp_path))
