"""Filling in the report's template."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from spicule.nodules.explanation import SIZE
from spicule.nodules.ratings import MALIGNANCY
from spicule.reporting.page.block import CODE_TO_HU, cut_block
from spicule.reporting.page.factors import factors, rated
from spicule.reporting.page.pictures import WINDOWS_HU, overview, whole_slice
from spicule.reporting.wording import headline, meaning, nodule_title, without_identifiers
from spicule.results import Analysis

# In base 64 these take 3.5 MB even if they do not compress at all.
_VOXELS_IN_ALL = 2_600_000
_MIN_VOXELS_EACH, _MAX_VOXELS_EACH = 100_000, 1_000_000


def _percent(probability: float) -> str:
    """Whole percent, but never a flat 0 or 100. what_if.js words it the same way."""
    if not 0.01 <= probability <= 0.99:
        return "<1%" if probability < 0.5 else ">99%"
    return f"{probability:.0%}"


def _number(value: float, spec: str = ".1f") -> str:
    return format(value, spec).replace("-", "\N{MINUS SIGN}")


_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(percent=_percent, number=_number, nodule_title=nodule_title)


def report_html(analysis: Analysis) -> str:
    """The report, with its pictures, style and script inside it, and no patient identifiers."""
    results, scan, nodules = analysis.results, analysis.scan, analysis.nodules
    share = _VOXELS_IN_ALL // max(len(nodules), 1)
    max_voxels = min(max(share, _MIN_VOXELS_EACH), _MAX_VOXELS_EACH)
    blocks = [
        cut_block(scan, nodule, outline, max_voxels=max_voxels)
        for nodule, outline in zip(nodules, analysis.outlines, strict=True)
    ]
    pushes = [push for one in nodules if one.explanation for push in one.explanation.parts.values()]
    additive = results.model.additive
    return _TEMPLATES.get_template("report.html").render(
        results=results,
        headline=headline(results),
        meaning=meaning(results.model),
        warnings=[without_identifiers(warning, results.scan) for warning in results.warnings],
        overview=overview(scan, [block.key_zyx for block in blocks]),
        blocks=blocks,
        slices=[whole_slice(scan, block.key_zyx) for block in blocks],
        factors=[factors(nodule) for nodule in nodules],
        suspicions=[rated(nodule, MALIGNANCY) for nodule in nodules],
        longest_push=max([1.5, *map(abs, pushes)]),
        curves=additive.model_dump()["curves"] if additive else {},
        size=SIZE,
        windows=WINDOWS_HU,
        code_to_hu=CODE_TO_HU.round().astype(int).tolist(),
    )
