"""Reading the pixels of one DICOM series."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.filereader import read_dataset
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.utils import as_pixel_options
from pydicom.uid import UID, ImplicitVRLittleEndian

from spicule.imaging.dicom_headers import Frame, text
from spicule.imaging.dicom_stack import Stack
from spicule.imaging.hounsfield import store
from spicule.imaging.limits import check_shape
from spicule.imaging.scan import AIR_HU, DicomSeries
from spicule.imaging.stored import Stored, refusing_damage

# Some files name 0 as their padding although it is water; only a value beyond bone is believed.
_BRIGHT_PADDING_HU = 3000

_Decoder = Callable[[Frame], NDArray[Any]]


def open_series(stack: Stack, name: str, *, damaged: Sequence[Path]) -> Stored:
    """Lay a stack on an even grid. `damaged` are unreadable files that lay with it."""
    check_shape((len(stack.frames), *stack.frames[0].shape), name)
    grid, sources, notes = stack.regular(name)
    load = lru_cache(maxsize=1)(_pixel_data)
    decode = lru_cache(maxsize=2)(lambda frame: _decode(frame, load))

    notes += _repeat_warnings(stack, decode)
    if stack.strays:
        notes.append(
            f"{len(stack.strays)} image(s) of the series were left out, because their size or "
            "orientation differs from the others'."
        )
    if damaged:
        notes.append(
            f"{len(damaged)} DICOM file(s) are damaged or cut short and were left out. If they "
            "belong to this series, slices are missing."
        )

    header = stack.frames[0].header
    series = DicomSeries(
        text(header, "SeriesInstanceUID"), text(header, "SeriesDescription"), stack
    )
    return Stored(name, grid, _slices(stack.frames, sources, decode), tuple(notes), series)


def _slices(
    frames: Sequence[Frame], sources: NDArray[np.float64], decode: _Decoder
) -> Iterator[NDArray[Any]]:
    for source in sources:
        below, weight = int(source), np.float32(source % 1)
        if not weight:
            yield decode(frames[below])[None]
            continue
        # Padding becomes air first, so that it is not blended into tissue.
        pair = np.empty((2, *frames[below].shape), np.int16)
        store(np.stack([decode(frame) for frame in frames[below : below + 2]]), pair)
        yield (1 - weight) * pair[:1] + weight * pair[1:]


def _repeat_warnings(stack: Stack, decode: _Decoder) -> Iterator[str]:
    copies = sum(np.array_equal(decode(kept), decode(other)) for kept, other in stack.repeats)
    if copies:
        yield f"{copies} slice(s) were exported twice; the copies were left out."
    if rivals := len(stack.repeats) - copies:
        yield (
            f"{rivals} image(s) share a position with a different image. At each position, the "
            "one with the lowest instance number was kept."
        )


def _pixel_data(path: Path, offset: int | None, syntax: UID) -> pydicom.DataElement:
    """A file's pixels as they are stored. Its header is not parsed again, unless it is deflated."""
    if offset is None:
        return pydicom.dcmread(path, force=True)["PixelData"]
    with path.open("rb") as file:
        # Files misname their encoding, and pydicom's own guess takes some lengths for a VR.
        # These three cannot be mistaken: as lengths they would be odd.
        file.seek(offset + 4)
        implicit = file.read(2) not in (b"OB", b"OW", b"UN")
        file.seek(offset)
        rest = read_dataset(file, implicit, syntax.is_little_endian, at_top_level=False)
        return rest["PixelData"]


def _decode(frame: Frame, load: Callable[..., pydicom.DataElement]) -> NDArray[Any]:
    place = ", ".join(f"{value:g}" for value in frame.position_lps)
    with (
        refusing_damage(f"{frame.path}, the slice at ({place}) mm"),
        warnings.catch_warnings(action="ignore"),
    ):
        syntax = frame.header.file_meta.get("TransferSyntaxUID", ImplicitVRLittleEndian)
        data = load(frame.path, frame.pixels_at, syntax)
        options = as_pixel_options(frame.header, pixel_keyword="PixelData", pixel_vr=data.VR)
        decoded, _ = get_decoder(syntax).as_array(data.value, index=frame.index, **options)
        stored = decoded.reshape(frame.shape)
        padding = frame.header.get("PixelPaddingValue")
    hu = _rescale(stored, frame)
    if isinstance(padding, int):
        # The tag's sign often disagrees with the pixels', so its bits are what counts.
        padding = np.array(padding).astype(stored.dtype).item()
        if padding * frame.slope + frame.intercept > _BRIGHT_PADDING_HU:
            hu[stored == padding] = AIR_HU
    return hu


def _rescale(stored: NDArray[Any], frame: Frame) -> NDArray[Any]:
    """Apply the slope and intercept: in 16 bits where that is exact, which is much quicker."""
    reach = max(-int(stored.min()), int(stored.max())) + abs(frame.intercept)
    if frame.slope == 1 and frame.intercept % 1 == 0 and reach < 2**15:
        return stored.astype(np.int16) + np.int16(frame.intercept)
    return np.asarray(stored * np.float32(frame.slope) + np.float32(frame.intercept))
