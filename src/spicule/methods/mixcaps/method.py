"""The method `mixcaps`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from spicule.analysis.model_info import Calibration, ModelInfo
from spicule.analysis.view import cut_views
from spicule.cohorts.cohort import Case, Cohort
from spicule.cohorts.table import read_cohort
from spicule.methods.batches import Rows, in_batches
from spicule.methods.capsules import margin_loss
from spicule.methods.mixcaps.network import VIEW, Expert, MixcapsNetwork, boxed
from spicule.methods.mixture import cross_entropy, mixture_phase
from spicule.methods.outlined import Outlined, export_rater, read_outlined
from spicule.nodules.ratings import INDETERMINATE
from spicule.training.export import load_weights
from spicule.training.loop import Batch, Phase, Run

EPOCHS = 15


@dataclass(frozen=True, eq=False)
class Patches:
    """Each reading's boxed slices, cut once and stored with their channels last."""

    planes: NDArray[np.float16]
    malignant: NDArray[np.bool_]

    @classmethod
    def of(cls, readings: Sequence[Outlined]) -> "Patches":
        """Cut and box every reading."""
        views = (_views([reading]).values() for reading in readings)
        planes = [boxed(*map(torch.as_tensor, view))[0].permute(1, 2, 0).half() for view in views]
        return cls(torch.stack(planes).numpy(), np.array([r.case.malignant for r in readings]))

    def __call__(self, rows: Rows) -> Batch:
        """The mixture's input for some readings."""
        return [torch.as_tensor(self.planes[rows]).float().permute(0, 3, 1, 2).numpy()]

    def labels(self, rows: Rows) -> NDArray[np.float32]:
        """Their classes, one-hot."""
        return np.column_stack([~self.malignant[rows], self.malignant[rows]]).astype(np.float32)

    def logits(self, network: MixcapsNetwork, rows: Rows) -> NDArray[np.float64]:
        """A network's log odds for them."""
        return in_batches(network.logit, rows, self)[0].astype(np.float64)


def is_clear(case: Case) -> bool:
    """Whether the paper keeps a nodule: its mean rating is at most 2 or at least 4, or unknown."""
    return not abs(case.mean_rating("malignancy") - INDETERMINATE) < 1 - 1e-9


@dataclass(frozen=True, kw_only=True)
class Mixcaps:
    """The paper's model or, with one expert or with CNNs, one of its baselines.

    Attributes:
        width: The channels of an expert's first convolution.
    """

    task: ClassVar[Literal["rating_outlined"]] = "rating_outlined"

    experts: int = 2
    expert: Expert = "capsules"
    width: int = 32

    def read(self, path: Path) -> Cohort:
        """Read the nodules whose malignancy is known."""
        return read_cohort(path).labelled()

    def train(self, cohort: Cohort, run: Run, folder: Path) -> ModelInfo:
        """Learn from each reader's outline of the clear nodules, and export the network."""
        readings = read_outlined(cohort, each_reader=True)
        patches, everyone = Patches.of(readings), np.arange(len(readings))
        clear = np.flatnonzero([is_clear(reading.case) for reading in readings])
        rows = clear if len(set(patches.malignant[clear])) == 2 else everyone
        network = self.fit(patches, rows, run)
        rater = export_rater(
            network,
            _views(readings[:2]),
            view=VIEW,
            cohort=cohort,
            examples=len(rows),
            settings=asdict(self) | {"epochs": run.epochs or EPOCHS},
            run=run,
            folder=folder,
        )
        # A capsule's length is no probability, and the unclear nodules must count too.
        line = LogisticRegression().fit(
            patches.logits(network, everyone)[:, None], patches.malignant
        )
        calibration = Calibration(scale=max(line.coef_.item(), 0.01), shift=line.intercept_.item())
        return ModelInfo(
            method="mixcaps", rater=rater.model_copy(update={"calibration": calibration})
        )

    def build(self, run: Run) -> MixcapsNetwork:
        """The network, before training."""
        run.random("network")
        network = MixcapsNetwork(self.expert, self.experts, self.width)
        if run.start:
            load_weights(network, run.start, "rater")
        return network

    def phase(
        self,
        network: MixcapsNetwork,
        patches: Patches,
        rows: Rows,
        targets: NDArray[np.float32],
        epochs: int | None,
    ) -> Phase:
        """The one phase of training, towards a target for each of `rows`."""
        loss = margin_loss if self.expert == "capsules" else cross_entropy
        return mixture_phase(
            network.blend,
            lambda at: patches(rows[at]),
            targets,
            loss=loss,
            epochs=epochs or EPOCHS,
        )

    def fit(
        self, patches: Patches, rows: Rows, run: Run, *, teacher: MixcapsNetwork | None = None
    ) -> MixcapsNetwork:
        """Train on `rows`, which may repeat: on their labels, or else on a teacher's answers."""
        targets = patches.labels(rows)
        if teacher:
            chances = torch.as_tensor(patches.logits(teacher, rows)).sigmoid().float()
            targets = torch.stack([1 - chances, chances], dim=1).numpy()
        network = self.build(run)
        run.train(network, self.phase(network, patches, rows, targets, run.epochs))
        return network


def _views(readings: Sequence[Outlined]) -> dict[str, NDArray[np.float32]]:
    views = cut_views([reading.subject for reading in readings], VIEW)
    return {name: views[name] for name in ("hu", "outline")}
