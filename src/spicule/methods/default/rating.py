"""Training the rater.

Each member of the ensemble is kept from a different part of the patients. Every nodule thus has one
answer from a member that never saw it, and the explanation and the calibration are fitted to those.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray

from spicule.analysis.model_info import POSITIVE_LABELS, RaterInfo, read_model_info
from spicule.analysis.view import View, cut_views
from spicule.cohorts.cohort import Cohort
from spicule.cohorts.splits import deal
from spicule.methods.default.additive import fit_head
from spicule.methods.default.outliner_network import OutlinerNetwork
from spicule.methods.default.rater_examples import Rated, rater_batch
from spicule.methods.default.rater_network import VIEW, Member, RaterNetwork
from spicule.nodules.explanation import SIZE
from spicule.nodules.ratings import SCALES
from spicule.training.export import export, load_weights
from spicule.training.loop import Phase, Run, tensors, warm_cosine

MEMBERS = 4


def train_rater(
    nodules: Sequence[Rated], cohort: Cohort, epochs: int, run: Run, folder: Path
) -> RaterInfo:
    """Learn from nodules under the model's own outlines, and export `rater.onnx`."""
    parent = read_model_info(run.start).rater if run.start else None
    # Weights are fine-tuned on the view that they learned from.
    view = (parent and parent.view) or VIEW
    rated = sum(nodule.votes for nodule in nodules)
    scales = tuple(
        scale.name
        for scale, votes in zip(SCALES, np.asarray(rated), strict=True)
        if votes.any() or (parent and scale.name in parent.scales)
    )
    run.random("rater")
    network = RaterNetwork(MEMBERS, scales)
    if run.start and parent:
        load_weights(network, run.start, "rater")
    elif (folder / "outliner.safetensors").exists():
        outliner = OutlinerNetwork()
        load_weights(outliner, folder, "outliner")
        for member in network.members:
            cast(Member, member).inherit(outliner)
    patients = {nodule.case.patient for nodule in nodules}
    peak = 3e-4 if parent else 3e-3
    held_out: list[Rated] = []
    answers = []
    for index, part in enumerate(map(set, deal(patients, MEMBERS, seed=run.seed))):
        member = cast(Member, network.members[index])
        seen = [nodule for nodule in nodules if nodule.case.patient not in part]
        unseen = [nodule for nodule in nodules if nodule.case.patient in part]
        run.train(member, _phase(f"rater-{index + 1}", member, seen, view, epochs, peak))
        held_out += unseen
        answers.append(_predict(network, member, unseen, view))

    logits, *ratings = np.concatenate(answers).T
    values = dict(zip(scales, ratings, strict=True))
    values[SIZE] = np.array([nodule.subject.size.mean_axis_mm for nodule in held_out])
    head = fit_head(values, logits, np.array([nodule.case.malignant for nodule in held_out]))
    outputs = ["logit", "ratings", "levels"] if scales else ["logit"]
    example = cut_views([nodule.subject for nodule in nodules[:3]], view)
    export(network, folder, "rater", example, outputs)
    settings = {"epochs": epochs, "peak_learning_rate": peak, "members": MEMBERS}
    return RaterInfo(
        label_source=cohort.label_source,
        positive_label=POSITIVE_LABELS[cohort.label_source],
        view=view,
        scales=scales,
        calibration=head.calibration,
        additive=head.additive,
        expected=head.expected,
        training=run.record(
            cohort.table, patients, len(nodules), settings, parent.training if parent else None
        ),
    )


def _phase(
    name: str, member: Member, nodules: Sequence[Rated], view: View, epochs: int, peak: float
) -> Phase:
    return Phase(
        name=name,
        epochs=epochs,
        examples=len(nodules),
        batch_size=32,
        batch=lambda at, random: rater_batch([nodules[index] for index in at], view, random),
        loss=member.loss,
        schedule=warm_cosine(peak),
        weight_decay=0.4,
    )


@torch.no_grad()
def _predict(
    network: RaterNetwork, member: Member, nodules: Sequence[Rated], view: View
) -> NDArray[np.float64]:
    """One member's logit and ratings, a row for each nodule."""
    rows = []
    for start in range(0, len(nodules), 16):
        inputs = cut_views([nodule.subject for nodule in nodules[start : start + 16]], view)
        rows.append(torch.column_stack(network.vote([member], *tensors([*inputs.values()]))[:2]))
    return torch.cat(rows).double().cpu().numpy()
