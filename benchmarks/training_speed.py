"""Training speed of `joshi` and `mixcaps`, beside a plain float32 loop over the same network.

    python benchmarks/training_speed.py COHORT [--patients N] [--epochs N] [-o FILE]

Both sides train the same phases, on the same batches' worth of examples, with the same losses.
The plain loop has PyTorch's defaults: float32, channels first, and Adam. It convolves MIXCAPS's
padding, and runs Joshi's frozen streams in phase 4. Ours also pays for its checkpoints, and for
filling the cache of phase 4. Neither side validates, and each is timed after a warm-up.
MIXCAPS is quick, so it takes the median of three turns.
"""

import argparse
import json
import platform
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

from spicule.cohorts.cohort import Cohort
from spicule.cohorts.table import read_cohort
from spicule.methods.joshi.examples import Examples
from spicule.methods.joshi.method import Joshi
from spicule.methods.joshi.network import JoshiNetwork
from spicule.methods.joshi.phases import EPOCHS, Phases
from spicule.methods.mixcaps.method import Mixcaps, Patches, is_clear
from spicule.methods.outlined import read_outlined
from spicule.training.hardware import device
from spicule.training.loop import Phase, Run, tensors

Trainer = Callable[[torch.nn.Module, Phase], object]


def plain_loop(network: torch.nn.Module, phase: Phase) -> None:
    network.to(device()).eval().requires_grad_(False)
    parts = [part.train().requires_grad_(True) for part in phase.learning or [network]]
    optimizer = torch.optim.Adam([w for part in parts for w in part.parameters()], 0.001)
    random = np.random.default_rng(0)
    for _ in range(phase.epochs):
        steps = -(-phase.examples // phase.batch_size)
        for rows in np.array_split(random.permutation(phase.examples), steps):
            loss = phase.loss(*(one.contiguous() for one in tensors(phase.batch(rows, random))))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        loss.item()


def our_loop(network: torch.nn.Module, phase: Phase) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Run(folder=Path(folder)).train(network, replace(phase, validate=None))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def seconds_an_epoch(train: Trainer, network: torch.nn.Module, phase: Phase, epochs: int) -> float:
    train(network, replace(phase, epochs=1))
    return seconds(lambda: train(network, replace(phase, epochs=epochs))) / epochs


def joshi_phases(examples: Examples, *, plain: bool, epochs: int) -> Iterator[tuple[Phase, float]]:
    """Each phase, with the seconds that one of its epochs takes."""
    method = Joshi()
    network = JoshiNetwork(method.streams, method.width, explained=True)
    sets = method.split(examples, np.arange(len(examples.subjects)), Run(folder=Path()))
    phases = iter(Phases(network, examples, sets, regression=True))
    for name in EPOCHS:
        start = time.perf_counter()
        phase = next(phases)
        preparing = 0 if plain else time.perf_counter() - start
        if plain and name == "branch":
            labels = examples.malignant[sets.partial].astype(np.float32)
            phase = replace(
                phase,
                batch=lambda at, _, y=labels: (examples.cubes(sets.partial[at]), y[at]),
                loss=lambda hu, y: F.binary_cross_entropy_with_logits(network(hu)[0], y),
            )
        taken = seconds_an_epoch(plain_loop if plain else our_loop, network, phase, epochs)
        yield phase, taken + preparing / phase.epochs


def joshi(cohort: Cohort, epochs: int) -> dict[str, dict[str, float]]:
    """Samples a second in each phase, and over the paper's 30, 50, 40 and 80 epochs."""
    examples, speeds = Examples.of(read_outlined(cohort)), {}
    for side in ("plain", "ours"):
        timed = list(joshi_phases(examples, plain=side == "plain", epochs=epochs))
        whole = sum(p.examples * p.epochs for p, _ in timed) / sum(t * p.epochs for p, t in timed)
        for name, speed in [
            *((f"joshi {p.name}", p.examples / t) for p, t in timed),
            ("joshi", whole),
        ]:
            speeds.setdefault(name, {})[side] = speed
    return speeds


def mixcaps(cohort: Cohort, epochs: int) -> dict[str, dict[str, float]]:
    clear = replace(cohort, cases=tuple(filter(is_clear, cohort.cases)))
    patches, method = Patches.of(read_outlined(clear, each_reader=True)), Mixcaps()
    rows, speeds = np.arange(len(patches.malignant)), {"plain": [], "ours": []}
    for side, train in [("plain", plain_loop), ("ours", our_loop)] * 3:
        network = method.build(Run(folder=Path()))
        if side == "plain":
            network.blend = lambda patches, mixture=network.mixture: mixture([patches])
        phase = method.phase(network, patches, rows, patches.labels(rows), epochs)
        speeds[side].append(len(rows) / seconds_an_epoch(train, network, phase, epochs))
    return {"mixcaps": {side: float(np.median(found)) for side, found in speeds.items()}}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cohort", type=Path)
    parser.add_argument("--patients", type=int, default=100, help="for joshi; 0 leaves it out")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("-o", "--output", type=Path)
    options = parser.parse_args()
    everyone = read_cohort(options.cohort).labelled()
    found = mixcaps(everyone, options.epochs)
    if options.patients:
        found |= joshi(everyone.of(everyone.patients[: options.patients]), options.epochs)
    report = {
        "machine": f"{platform.machine()}, {device()}, {torch.get_num_threads()} thread(s)",
        "samples_a_second": {
            name: {side: round(speed, 1) for side, speed in sides.items()}
            | {"ratio": round(sides["ours"] / sides["plain"], 2)}
            for name, sides in found.items()
        },
    }
    print(text := json.dumps(report, indent=1))
    if options.output:
        options.output.write_text(text + "\n", encoding="utf-8")
