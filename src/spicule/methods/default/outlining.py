"""Training the outliner."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spicule.analysis.model_info import OutlinerInfo, read_model_info
from spicule.analysis.network import Network
from spicule.analysis.outliner import Outliner
from spicule.analysis.view import Subject
from spicule.cohorts.cohort import Case
from spicule.methods.default.outliner_examples import Reference, outliner_batch
from spicule.methods.default.outliner_network import VIEW, OutlinerNetwork
from spicule.nodules.outline import dice
from spicule.training.export import export, load_weights
from spicule.training.hardware import threads
from spicule.training.loop import Phase, Run, warm_cosine

_MIN_PRESENCE = 0.0
_MIN_DICE = 0.6


def train_outliner(
    examples: Sequence[tuple[Case, Subject]], table: Path, epochs: int, run: Run, folder: Path
) -> OutlinerInfo | None:
    """Learn from nodules under their reference outlines, and export `outliner.onnx`.

    None if it has not learned: an outliner that finds nothing would make a model useless.
    """
    random = run.random("outliner")
    network = OutlinerNetwork()
    parent = read_model_info(run.start).outliner if run.start else None
    if run.start and parent:
        load_weights(network, run.start, "outliner")
    nodules = [Reference.of(subject, random) for _, subject in examples]
    # Large nodules are few and varied, so they come up more often.
    pool = [one for one in nodules for _ in range(2 + int(one.subject.size.long_axis_mm / 4))]
    peak = 4e-4 if parent else 4e-3
    phase = Phase(
        name="outliner",
        epochs=epochs,
        examples=len(pool),
        batch_size=32,
        batch=lambda at, random: outliner_batch([pool[index] for index in at], random),
        loss=network.loss,
        schedule=warm_cosine(peak),
        weight_decay=0.05,
    )
    run.train(network, phase)
    hu, geometry, *_ = (part.astype(np.float32) for part in outliner_batch(pool[:3], random))
    export(network, folder, "outliner", {"hu": hu, "geometry": geometry}, ["chance", "presence"])
    training = run.record(
        table,
        (case.patient for case, _ in examples),
        len(examples),
        {"epochs": epochs, "peak_learning_rate": peak},
        parent.training if parent else None,
    )
    info = OutlinerInfo(view=VIEW, min_presence=_MIN_PRESENCE, training=training)
    outliner = Outliner(info, Network(folder / "outliner.onnx", threads=threads()))
    if (score := _mean_dice(outliner, examples[:: 1 + len(examples) // 50])) >= _MIN_DICE:
        return info
    logging.getLogger(__name__).warning(
        "The new outliner reaches a Dice of only %.2f on its own examples, so it is not kept. "
        "Give it more outlines or more epochs.",
        score,
    )
    for path in list(folder.glob("outliner.*")):
        path.unlink()
    return None


def _mean_dice(outliner: Outliner, examples: Sequence[tuple[Case, Subject]]) -> float:
    found = ((outliner.outline(one.scan, case.center_lps), one.outline) for case, one in examples)
    return float(np.mean([dice(own, reference) if own else 0 for own, reference in found]))
