import json
import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer

from spicule.cli import app
from spicule.evaluation.intervals import Estimate

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def read(page):
    return page.read_text(encoding="utf-8")


def test_the_docs_show_the_committed_results():
    script = runpy.run_path(str(ROOT / "docs" / "tables"))
    for page, sections in script["read_pages"]().items():
        text = read(ROOT / "docs" / page)
        assert text == script["filled"](page, sections), "run: python docs/tables"
        assert all(f"<!-- generated: {n} -->" in text for n in sections if sections[n].table)


def test_the_readme_repeats_the_committed_results():
    metrics = json.loads(read(ROOT / "results" / "default.json"))
    scores = [metrics["protocols"][p]["predictors"]["model"]["auc"] for p in ("all", "clear")]
    for score in (*scores, metrics["attributes"]["mean"]["model"]):
        assert str(Estimate(**score)) in read(ROOT / "README.md")


def test_every_command_in_the_docs_parses():
    lines = [line for page in PAGES for line in re.findall(r"^ *spicule (.+)", read(page), re.M)]
    assert len(lines) > 30
    for line in lines:
        command = typer.main.get_command(app)
        words = shlex.split(re.sub(r"[][]", "", line), comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(line, words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", read(target).lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
