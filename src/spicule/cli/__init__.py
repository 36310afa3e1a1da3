"""The command line: a thin layer over the Python API, one file a command.

Commands import what they need when they run, so that `--help` answers at once.
"""

import gc
import sys
from typing import Annotated

import typer

from spicule.cli import (
    analyze,
    batch,
    classify,
    demo,
    evaluate,
    import_,
    import_brain,
    reproduce,
    train,
)
from spicule.errors import InputError
from spicule.version import __version__

_EXTRAS = {
    "h5py": "train",
    "matplotlib": "train",
    "onnx": "train",
    "safetensors": "train",
    "sklearn": "train",
    "torch": "train",
    "dask": "cluster",
    "distributed": "cluster",
    "idc_index": "download",
}

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(analyze.analyze)
app.command()(batch.batch)
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(reproduce.reproduce)
app.command()(classify.classify)
import_.app.command()(import_brain.brain)
app.add_typer(import_.app, name="import")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"spicule {__version__}")
        raise typer.Exit


@app.callback()
def _spicule(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find, measure, rate and explain lung nodules in chest CT. For research only."""


def main() -> None:
    """Run a command. Exit with 0 when done, 2 on bad input or usage, and 1 otherwise."""
    # Imports and DICOM headers make a million lasting objects; searching them for cycles at the
    # usual rate takes a third of a short run.
    gc.set_threshold(1_000_000)
    try:
        app(prog_name="spicule")
    except InputError as error:
        _stop(str(error), status=2)
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        _stop(f'This needs the extra "{extra}". In the clone: pip install ".[{extra}]"', status=2)
    except OSError as error:
        _stop(str(error), status=1)
    finally:
        gc.freeze()  # Nor need they be searched on the way out.


def _stop(message: str, *, status: int) -> None:
    typer.echo(f"Error: {message}", err=True)
    sys.exit(status)
