"""Reading a CT scan from any supported source."""

from os import PathLike, fsencode
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spicule.errors import InputError
from spicule.imaging.hounsfield import check_hounsfield, store
from spicule.imaging.labels import read_labels
from spicule.imaging.listing import ListedScan
from spicule.imaging.orientation import Upright
from spicule.imaging.scan import Scan
from spicule.imaging.stored import Stored, refusing_damage
from spicule.imaging.volumes import is_volume, open_volume

if TYPE_CHECKING:
    import SimpleITK as sitk  # noqa: N813

__all__ = ["read_labels", "read_listed", "read_scan"]

THICK_SLICE_MM = 3.0
_SAMPLED_VOXELS = 2**18


def read_scan(source: "str | PathLike[str] | sitk.Image", *, series: str | None = None) -> Scan:
    """Read a CT scan.

    Args:
        source: A DICOM folder, zip, DICOMDIR or one file of a series; a NIfTI, MHD, MHA or NRRD
            file; or a SimpleITK image.
        series: The UID or number of the DICOM series to read, instead of the best suited.

    Example:
        >>> scan = read_scan("LIDC-IDRI-0001")
        >>> scan.hu.shape
        (133, 512, 512)
    """
    if not isinstance(source, str | PathLike):
        from spicule.imaging.itk import open_image

        return _load(open_image(source), "image")

    path = Path(source)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if is_volume(path) and path.is_file():
        if series is not None:
            raise InputError(f"{path} is not DICOM and has no series. Leave out --series.")
        return _load(open_volume(path), path.name)

    from spicule.imaging import archive, export

    if path.is_dir() or path.name.upper() == "DICOMDIR":
        folder = path if path.is_dir() else path.parent
        return _load(export.open_folder(folder, str(path), series=series), folder.resolve().name)
    if path.suffix.lower() == ".zip":
        with archive.unpacked(path) as folder:
            return _load(export.open_folder(folder, str(path), series=series), path.name)
    return _load(export.open_file_of_series(path, series=series), path.name)


def read_listed(listed: ListedScan) -> Scan:
    """Read a scan that `listing.list_folder` found."""
    if not listed.slices:
        return read_scan(listed.location)

    from spicule.imaging.export import open_listed_series

    stored = open_listed_series(listed.files(), listed.key, str(listed.location))
    return _load(stored, listed.location.name)


def _load(stored: Stored, name: str) -> Scan:
    upright = Upright.of(stored.grid)
    with refusing_damage(stored.name):
        hu = np.empty(upright.grid.shape_zyx, np.int16)
    # An odd stride walks across the columns of the usual matrices instead of down one.
    stride = hu.size // _SAMPLED_VOXELS | 1
    target, start, samples = upright.as_stored(hu), 0, []
    for slab in stored.slabs:
        store(slab, target[start : start + len(slab)])
        samples.append(slab.ravel()[::stride].astype(np.float32))
        start += len(slab)
    check_hounsfield(np.concatenate(samples), stored.name)

    warnings = stored.warnings
    slice_mm = max(*stored.grid.spacing_mm, stored.dicom.thickness_mm if stored.dicom else 0)
    if round(slice_mm, 1) > THICK_SLICE_MM:
        warnings += (
            f"Slices are {slice_mm:.3g} mm thick or apart. Above {THICK_SLICE_MM:g} mm, small "
            "nodules are missed more often, and sizes and ratings are less reliable.",
        )
    name = fsencode(name).decode(errors="replace")
    return Scan(hu, upright.grid, stored.grid, name, warnings, stored.dicom)
