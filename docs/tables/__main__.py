"""Write the docs' tables from the files in results/.

    python docs/tables [COHORT]

With the cohort that the results came from, it redraws the plots too.
"""

import re
import sys
from pathlib import Path

from model import RESULTS, card_sections, method_sections

from spicule.cohorts.cohort import Cohort
from spicule.cohorts.table import read_cohort
from spicule.evaluation.page import Section, cell_text
from spicule.evaluation.papers.reproduce import PAPERS

DOCS = Path(__file__).parents[1]
_BLOCK = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def read_pages(cohort: Cohort | None = None) -> dict[str, dict[str, Section]]:
    """Each page's sections, by the names that its markers and its plots have."""

    def of_paper(paper: str) -> dict[str, Section]:
        sections = PAPERS[paper].sections(RESULTS / paper, cohort)
        return {f"{paper}-{name}": section for name, section in sections.items()}

    return {
        "joshi.md": of_paper("joshi"),
        "mixcaps.md": of_paper("mixcaps") | of_paper("brain"),
        "model-card.md": card_sections(),
        "methods.md": method_sections(),
    }


def markdown(section: Section) -> str:
    """A section's paragraph and table."""
    rows = [f"| {' | '.join(map(cell_text, row))} |" for row in section.table]
    if rows:
        rows.insert(1, "|---" * len(section.table[0]) + "|")
    return "\n\n".join(part for part in (section.text, "\n".join(rows)) if part)


def filled(page: str, sections: dict[str, Section]) -> str:
    """The page's text, with what stands between each pair of markers written anew."""
    text = (DOCS / page).read_text(encoding="utf-8")
    return _BLOCK.sub(lambda m: f"{m[1]}{markdown(sections[m[2]])}\n{m[3]}", text)


if __name__ == "__main__":
    cohort = read_cohort(sys.argv[1]) if len(sys.argv) > 1 else None
    for page, sections in read_pages(cohort).items():
        (DOCS / page).write_text(filled(page, sections), encoding="utf-8")
        for name, section in sections.items():
            if cohort and section.figure:
                section.figure.savefig(DOCS / "images" / f"{name}.png", dpi=110)
