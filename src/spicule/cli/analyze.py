"""`spicule analyze`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from spicule.cli.options import MinScore, ModelFolder, Output, PositionFrame
from spicule.errors import InputError
from spicule.nodules.facts import Lobe, PatientFacts, Risk, Sex


def analyze(
    scan: Annotated[
        Path, typer.Argument(metavar="SCAN", help="A DICOM folder or zip, NIfTI, MHD or NRRD.")
    ],
    output: Output,
    at: Annotated[
        list[str] | None, typer.Option(metavar="X,Y,Z", help="A nodule's centre; repeat for more.")
    ] = None,
    nodules: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table, Slicer markups, a label image or a DICOM SEG."),
    ] = None,
    frame: PositionFrame = "lps",
    series: Annotated[
        str | None, typer.Option(metavar="ID", help="The DICOM series' UID or number.")
    ] = None,
    min_score: MinScore = None,
    model: ModelFolder = None,
    risk: Annotated[Risk | None, typer.Option(help="Asks for Fleischner advice.")] = None,
    age: Annotated[int | None, typer.Option(metavar="YEARS", help="For Brock.")] = None,
    sex: Annotated[Sex | None, typer.Option(help="For Brock.")] = None,
    family_history: Annotated[bool | None, typer.Option(help="Of lung cancer, for Brock.")] = None,
    emphysema: Annotated[bool | None, typer.Option(help="For Brock.")] = None,
    lobe: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=LOBE", help="A nodule's lobe (upper, middle, lower), for Brock."),
    ] = None,
) -> None:
    """Find or take a scan's nodules, then measure, rate and explain each."""
    points = [_point(text) for text in at] if at else None
    facts = PatientFacts(
        age=age,
        sex=sex,
        risk=risk,
        family_history=family_history,
        emphysema=emphysema,
        lobes=dict(map(_lobe, lobe or ())),
    )

    from spicule.processes import one_process
    from spicule.reporting.dicom.objects import load_libraries

    # A folder is most likely DICOM, whose SEG and SR a second process can get ready for.
    with one_process() if scan.is_dir() else nullcontext() as helper:
        if helper:
            helper.submit(load_libraries)

        from spicule.analysis import pipeline
        from spicule.cli.summary import write_and_show

        analysis = pipeline.analyze(
            scan,
            at=points,
            nodules=nodules,
            frame=frame,
            series=series,
            min_score=min_score,
            model=model,
            facts=facts,
        )
        write_and_show(analysis, output, helper)


def _point(text: str) -> tuple[float, float, float]:
    try:
        x, y, z = map(float, text.split(","))
    except ValueError:
        raise InputError(
            f"--at {text!r} is not a point. Give three numbers, as in --at 56.2,86.3,-115.9."
        ) from None
    return x, y, z


def _lobe(text: str) -> tuple[str, Lobe]:
    name, _, lobe = text.rpartition("=")
    if not name or lobe not in list(Lobe):
        raise InputError(f"--lobe {text!r} is not a nodule's id and lobe. Write --lobe 1=upper.")
    return name, Lobe(lobe)
