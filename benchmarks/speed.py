"""Time every command and the Python API as whole processes, beside their peers. Linux only.

    python benchmarks/speed.py DATA --monai monai-env/bin/python > results/speed.json

The large scan is LIDC-IDRI-0001 resampled to 500 slices. Keep the machine otherwise idle.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from itertools import islice
from pathlib import Path

POINT = "56.2,86.3,-115.9"
BARE_READ = """
import sys, SimpleITK as sitk
sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(sys.argv[1]))
"""
ENLARGE = """
import sys, SimpleITK as sitk
scan = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(sys.argv[1]))
spacing = (*scan.GetSpacing()[:2], scan.GetSpacing()[2] * (scan.GetDepth() - 1) / 500)
large = sitk.Resample(scan, (512, 512, 500), outputOrigin=scan.GetOrigin(), outputSpacing=spacing)
sitk.WriteImage(large, sys.argv[2])
"""
API = "import sys, spicule; spicule.analyze(sys.argv[1], at={})"


def run(command):
    """One process's seconds and peak megabytes. Each writes into a fresh folder."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *command], cwd=folder, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"Failed: {command}")
        return time.perf_counter() - start, usage.ru_maxrss / 1024


def measure(commands, repeats):
    """Medians over interleaved rounds, so that a slow minute costs every command alike."""
    rounds = [{name: run(command) for name, command in commands.items()} for _ in range(repeats)]
    return {
        name: {
            "seconds": round(statistics.median(times[name][0] for times in rounds), 2),
            "peak_mb": round(max(times[name][1] for times in rounds)),
        }
        for name in commands
    }


def other_commands(data, lidc, folder):
    """The commands that take a cohort, each on a small real input."""
    spicule, table, brain = ["-m", "spicule"], folder / "cohort.csv", folder / "brain"
    with (data / "lidc-nodules" / "ratings.csv").open() as source, table.open("w") as file:
        rows = list(islice(csv.DictReader(source), 200))
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        for row in rows:
            writer.writerow(
                row | {c: data / "lidc-nodules" / row[c] for c in ("image", "outlines")}
            )
    once, out = ["--epochs", "1"], ["-o", "out"]
    run([*spicule, "import", "brain", data / "brain", "-o", brain])
    run([*spicule, "train", brain, "--method", "boxcaps", *once, "-o", folder / "boxcaps"])
    commands = {
        "batch, 200 points": ["batch", table, "--no-reports", *out],
        "import lidc, one scan": ["import", "lidc", lidc, *out],
        "import brain, 2,608 slices": ["import", "brain", data / "brain", *out],
        "train, 200 readings": ["train", table, "--from", "default", *once, *out],
        "evaluate, 200 readings": ["evaluate", table, "--method", "size", *out],
        "reproduce, 200 readings": ["reproduce", "mixcaps", table, "--repeats", "1", *once, *out],
        "classify": ["classify", brain / "1.png", "--model", folder / "boxcaps", "--box=9,9,40,40"],
    }
    return {name: [*spicule, *command] for name, command in commands.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--monai", help="the Python of an environment for retinanet.py")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    spicule = ["-m", "spicule"]
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(arguments.data / "LIDC-IDRI-0001.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        series, large = next(Path(folder).glob("*/CT_*")), Path(folder, "large.nii")
        run(["-c", ENLARGE, series, large])
        commands = {
            "--help": [*spicule, "--help"],
            "SimpleITK reads the series": ["-c", BARE_READ, series],
            "demo": [*spicule, "demo"],
        }
        for size, scan in (("133 slices", series), ("500 slices", large)):
            commands |= {
                f"analyze --at, {size}": [*spicule, "analyze", scan, "--at", POINT, "-o", "out"],
                f"analyze, {size}": [*spicule, "analyze", scan, "-o", "out"],
                f"Python, given, {size}": ["-c", API.format(f"[({POINT})]"), scan],
                f"Python, searching, {size}": ["-c", API.format(None), scan],
            }
        results = {"cores": os.cpu_count(), "commands": measure(commands, arguments.repeats)}
        others = other_commands(arguments.data.resolve(), series.parent, Path(folder))
        results["commands"] |= measure(others, 1)
    if arguments.monai:
        peer = [arguments.monai, Path(__file__).with_name("retinanet.py"), "--repeats", "1"]
        results["retinanet"] = json.loads(subprocess.check_output(peer))
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
