"""The method `joshi`."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from spicule.analysis.model_info import ModelInfo
from spicule.cohorts.cohort import Cohort
from spicule.cohorts.splits import deal
from spicule.cohorts.table import read_cohort
from spicule.errors import InputError
from spicule.methods.batches import Rows
from spicule.methods.joshi.examples import Examples, fully_annotated
from spicule.methods.joshi.network import VIEW, JoshiNetwork
from spicule.methods.joshi.phases import Phases, Sets
from spicule.methods.outlined import export_rater, read_outlined
from spicule.nodules.ratings import ATTRIBUTES
from spicule.training.export import load_weights
from spicule.training.loop import Run

_HELD_OUT = 5
"""One patient in this many validates, about as in the paper's Table 1."""


@dataclass(frozen=True, kw_only=True)
class Joshi:
    """The paper's model, or one of its ablations.

    Attributes:
        width: The channels of each stream's first block.
        streams: How many slices each stream sees.
        ratio: The partly annotated nodules for each fully annotated one.
        attributes: What the attribute branch learns. Only regression gives ratings to report.
    """

    task: ClassVar[Literal["rating_outlined"]] = "rating_outlined"

    width: int = 64
    streams: tuple[int, ...] = (1, 8, 16)
    ratio: int = 3
    attributes: Literal["regression", "classification", "none"] = "regression"

    def read(self, path: Path) -> Cohort:
        """Read the nodules whose malignancy is known."""
        return read_cohort(path).labelled()

    def train(self, cohort: Cohort, run: Run, folder: Path) -> ModelInfo:
        """Run the four phases, and export the network."""
        examples = Examples.of(read_outlined(cohort))
        rows = np.arange(len(examples.subjects))
        network, epochs = self.fit(examples, rows, run)
        rater = export_rater(
            network,
            {"hu": examples.cubes(rows[:2])},
            view=VIEW,
            scales=[ATTRIBUTES[index].name for index in network.reported],
            cohort=cohort,
            examples=len(rows),
            settings=asdict(self) | {"streams": list(self.streams), "epochs": dict(epochs)},
            run=run,
            folder=folder,
        )
        return ModelInfo(method="joshi", rater=rater)

    def split(self, examples: Examples, rows: Rows, run: Run) -> Sets:
        """Hold out patients for validation, and choose whose attributes are shown."""
        patients = set(examples.patients[rows])
        unseen = deal(patients, _HELD_OUT, seed=run.seed)[0] if len(patients) >= _HELD_OUT else []
        held = rows[np.isin(examples.patients[rows], unseen)]
        full = fully_annotated(examples, rows, self.ratio, run.random("annotated"))
        if self.attributes == "none":
            full = full[:0]
        partial = np.setdiff1d(rows, np.union1d(full, held))
        if len(partial) < 2:
            raise InputError(f"{len(rows)} nodules are too few to train joshi. Give at least 10.")
        return Sets(np.setdiff1d(full, held), partial, np.intersect1d(full, held), held)

    def fit(
        self,
        examples: Examples,
        rows: Rows,
        run: Run,
        watch: Callable[[str, JoshiNetwork], None] = lambda *_: None,
    ) -> tuple[JoshiNetwork, dict[str, int]]:
        """Train on `rows`. Returns the network, and how many epochs each phase took.

        `watch` is shown the network after each phase.
        """
        sets, regression = self.split(examples, rows, run), self.attributes == "regression"
        run.random("network")
        network = JoshiNetwork(self.streams, self.width, explained=self.attributes != "none")
        if run.start:
            load_weights(network, run.start, "rater")
        epochs = {}
        for phase in Phases(network, examples, sets, regression, run.epochs):
            epochs[phase.name] = len(run.train(network, phase))
            watch(phase.name, network)
        if regression and "attributes" in epochs:
            rated = np.isfinite(examples.ratings[sets.full]).any(axis=0)
            network.reported = np.flatnonzero(rated).tolist()
        return network, epochs
