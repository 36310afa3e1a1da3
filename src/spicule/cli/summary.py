"""What `analyze` and `demo` print."""

from concurrent.futures import Executor
from pathlib import Path

import typer

from spicule.reporting.folder import REPORT, write_results
from spicule.reporting.wording import meaning, nodule_title
from spicule.results import Analysis, Nodule


def write_and_show(analysis: Analysis, folder: Path, helper: Executor | None = None) -> None:
    """Write the results, and print a line for each nodule."""
    write_results(analysis, folder, helper=helper)
    for warning in analysis.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    if analysis.results.scan.synthetic:
        typer.echo("This scan is a synthetic phantom. The numbers say nothing about accuracy.")
    if not analysis.nodules:
        typer.echo("No nodule detected." if analysis.results.detection else "No nodule was given.")
    for nodule in analysis.nodules:
        typer.echo(_line(nodule))
    if any(nodule.malignancy_probability is not None for nodule in analysis.nodules):
        typer.echo(f"Probability: {meaning(analysis.results.model)}")
    typer.echo(f"For research only. Report: {folder / REPORT}")


def _line(nodule: Nodule) -> str:
    facts = []
    if nodule.malignancy_probability is not None:
        facts = [
            f"{nodule.long_axis_mm:.1f} x {nodule.short_axis_mm:.1f} mm",
            nodule.nodule_type,
            f"probability {nodule.malignancy_probability:.3f}",
            nodule.lung_rads and f"Lung-RADS {nodule.lung_rads}",
        ]
    sentences = [", ".join(filter(None, facts)) + "."] if facts else []
    sentences += [flag.message for flag in nodule.flags]
    place = f"({nodule.x:.1f}, {nodule.y:.1f}, {nodule.z:.1f})"
    return f"{nodule_title(nodule)} at {place}: {' '.join(sentences)}"
