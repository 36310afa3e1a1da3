"""Which readings are of the same nodule. LIDC's files do not say."""

from collections.abc import Sequence

import numpy as np

from spicule.cohorts.lidc.marks import Annotation
from spicule.nodules.outline import overlap


def group(annotations: Sequence[Annotation]) -> list[list[Annotation]]:
    """Join the readings whose outlines share a voxel, directly or through another reading.

    So the parts that one reader drew apart stay in the nodule that another drew whole. Nodules
    come in order from the feet to the head, and each one's readings in the order given.
    """
    nodules: list[list[int]] = []
    for new, annotation in enumerate(annotations):
        met = [
            nodule
            for nodule in nodules
            if any(overlap(annotation.outline, annotations[old].outline) for old in nodule)
        ]
        nodules = [nodule for nodule in nodules if nodule not in met]
        nodules.append(sorted([new, *(old for nodule in met for old in nodule)]))
    groups = [[annotations[index] for index in nodule] for nodule in nodules]
    return sorted(groups, key=lambda g: np.mean([a.outline.center_zyx for a in g], 0).tolist())
