"""The stage that rates an outlined nodule and explains the rating."""

from dataclasses import dataclass

from spicule.analysis.model_info import RaterInfo
from spicule.analysis.network import Network
from spicule.analysis.view import Subject, cut_views
from spicule.nodules.explanation import SIZE, Explanation, sigmoid
from spicule.nodules.ratings import SCALES


@dataclass(frozen=True)
class Rating:
    """What a rater says of one nodule. Both mappings are by scale name."""

    probability: float
    ratings: dict[str, float]
    levels: dict[str, tuple[float, ...]]
    explanation: Explanation | None


@dataclass(frozen=True)
class Rater:
    """A rating network, with the arithmetic that follows it."""

    info: RaterInfo
    network: Network | None

    def rate(self, subject: Subject) -> Rating:
        """Rate one nodule."""
        info, logit = self.info, 0.0
        ratings: dict[str, float] = {}
        levels: dict[str, tuple[float, ...]] = {}
        if self.network and info.view:
            outputs = self.network(cut_views([subject], info.view))
            logit = info.calibration.scale * outputs["logit"].item() + info.calibration.shift
            tops = {scale.name: scale.top for scale in SCALES}
            for index, name in enumerate(info.scales):
                ratings[name] = min(max(outputs["ratings"][0, index].item(), 1.0), tops[name])
                if "levels" in outputs:
                    levels[name] = tuple(outputs["levels"][0, index, : tops[name]].tolist())
        if info.additive is None:
            return Rating(sigmoid(logit), ratings, levels, None)
        values = {SIZE: subject.size.mean_axis_mm, **ratings}
        image = logit - info.expected.explain(values).logit if info.expected else None
        explanation = info.additive.explain(values, image=image)
        return Rating(sigmoid(explanation.logit), ratings, levels, explanation)
