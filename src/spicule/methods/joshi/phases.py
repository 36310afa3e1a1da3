"""The four phases of the paper's section 2.2, with the losses of its Table 2."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from spicule.methods.batches import Rows, in_batches
from spicule.methods.joshi.examples import SPANS, THRESHOLDS, Examples, class_weights
from spicule.methods.joshi.network import JoshiNetwork
from spicule.methods.joshi.schedule import has_converged, plateau_rate
from spicule.training.loop import Batch, Phase, tensors

EPOCHS = {"joint": 30, "malignancy": 50, "attributes": 40, "branch": 80}
"""The phases in order, each with its limit."""

_VIEWS = 4
"""How many turned and shifted views of each nodule phase 4 draws from."""

Build = Callable[[Rows, np.random.Generator | None], Batch]


@dataclass(frozen=True)
class Sets:
    """Which rows train which phase, and which validate it. Only `full` rows show attributes."""

    full: Rows
    partial: Rows
    held_full: Rows
    held: Rows


@dataclass(frozen=True, eq=False)
class Phases:
    """Builds the phases for one network and one cohort."""

    network: JoshiNetwork
    examples: Examples
    sets: Sets
    regression: bool
    epochs: int | None = None

    def __iter__(self) -> Iterator[Phase]:
        """The phases that have data. Take each only once the one before it is trained."""
        network, sets = self.network, self.sets
        # Batch normalisation needs two examples.
        attributes = network.attributes if len(sets.full) > 1 else None
        if attributes:
            yield self._phase("joint", [network], self._joint_loss, sets.full, sets.held_full)
        primary = [network.streams, network.malignancy]
        yield self._phase("malignancy", primary, self._malignancy_loss, sets.partial, sets.held)
        if attributes:
            learning = [network.streams, attributes]
            yield self._phase(
                "attributes", learning, self._attribute_loss, sets.full, sets.held_full
            )
        learning, cached = [network.malignancy], self._cached()
        yield self._phase("branch", learning, self._branch_loss, sets.partial, sets.held, cached)

    def _cached(self) -> Build:
        """Phase 4's batches. Nothing before its branch changes, so each view is computed once."""
        network, examples, sets = self.network, self.examples, self.sets
        place = np.zeros(len(examples.subjects), np.int64)
        place[sets.partial] = np.arange(len(sets.partial))
        checked = sets.held if sets.held.size else sets.partial
        fixed = np.random.default_rng(0)
        views = np.tile(sets.partial, _VIEWS)
        moved = in_batches(network.maps, views, lambda at: [examples.cubes(at, fixed)])
        still = in_batches(network.maps, checked, lambda at: [examples.cubes(at)])

        def batch(rows: Rows, random: np.random.Generator | None) -> Batch:
            if random:
                at = place[rows] + len(sets.partial) * random.integers(_VIEWS, size=len(rows))
                return *(maps[at] for maps in moved), self._labels[0][rows]
            return *(maps[checked.searchsorted(rows)] for maps in still), self._labels[0][rows]

        return batch

    def _phase(
        self,
        name: str,
        learning: Sequence[nn.Module],
        loss: Callable[..., Tensor],
        rows: Rows,
        held: Rows,
        batch: Build | None = None,
    ) -> Phase:
        build, checked = batch or self._batch, held if held.size else rows

        def validate() -> float:
            parts = np.array_split(checked, -(-len(checked) // 32))
            total = sum(loss(*tensors(build(at, None))).item() * len(at) for at in parts)
            return total / len(checked)

        return Phase(
            name=name,
            epochs=self.epochs or EPOCHS[name],
            examples=len(rows),
            batch_size=32,
            batch=lambda indices, random: build(rows[indices], random),
            loss=loss,
            schedule=plateau_rate,
            adam_epsilon=1e-7,
            learning=learning,
            validate=validate,
            stop=has_converged,
        )

    @cached_property
    def _labels(self) -> list[NDArray[np.float32]]:
        """Each nodule's malignancy, attribute targets and attribute weights."""
        shown = np.concatenate([self.sets.full, self.sets.held_full])
        ratings = np.full_like(self.examples.ratings, np.nan)
        ratings[shown] = self.examples.ratings[shown]
        if self.regression:
            # Class weights would pull every estimate towards the rarer end of its scale.
            labels = [np.nan_to_num((ratings - 1) / SPANS), np.isfinite(ratings)]
        else:
            labels = [ratings > THRESHOLDS, class_weights(ratings, self.sets.full)]
        return [np.asarray(label, np.float32) for label in (self.examples.malignant, *labels)]

    def _batch(self, rows: Rows, random: np.random.Generator | None) -> Batch:
        return self.examples.cubes(rows, random), *(label[rows] for label in self._labels)

    def _joint_loss(
        self, hu: Tensor, malignant: Tensor, targets: Tensor, weights: Tensor
    ) -> Tensor:
        features, guide = self.network.maps(hu)
        return self._branch_loss(features, guide, malignant) + self._error(guide, targets, weights)

    def _malignancy_loss(self, hu: Tensor, malignant: Tensor, *_: Tensor) -> Tensor:
        features = self.network.features(hu)
        return self._branch_loss(features, self.network.guide(features.detach()), malignant)

    def _attribute_loss(self, hu: Tensor, _: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        return self._error(self.network.maps(hu)[1], targets, weights)

    def _branch_loss(self, features: Tensor, guide: Tensor, malignant: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(self.network.logit(features, guide), malignant)

    def _error(self, guide: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        error = F.mse_loss if self.regression else F.binary_cross_entropy_with_logits
        errors = error(self.network.scores(guide), targets, reduction="none")
        return torch.sum(errors * weights) / len(errors)
