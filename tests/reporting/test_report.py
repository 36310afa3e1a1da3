import math
import re
from dataclasses import replace

import numpy as np
import pytest
from analyses import ADDITIVE, GRID, MODEL, analysis_of, ball, empty_point, rated, scan_with
from playwright.sync_api import expect, sync_playwright

from spicule.imaging.grid import Grid
from spicule.imaging.scan import DicomSeries, Scan
from spicule.nodules.explanation import sigmoid
from spicule.nodules.outline import Outline
from spicule.nodules.ratings import SCALES
from spicule.reporting.page.block import cut_block
from spicule.reporting.page.render import report_html

SMALL, LARGE = ball(GRID, (-15, 25, -80), 7), ball(GRID, (0, 36, -62), 18)
SCAN = scan_with(SMALL, LARGE)
HTML_ID = "</script><img src=x onerror=alert(1)>"
ANALYSIS = analysis_of(
    SCAN,
    rated(SCAN, LARGE, detection_score=0.97),
    rated(SCAN, SMALL, HTML_ID, detection_score=0.61),
    empty_point(SCAN, "3"),
    detected=True,
)
GREYS = """(canvas) => {
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  return copy.getImageData(0, 0, canvas.width, canvas.height).data.join();
}"""


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens an analysis's report. The test fails if the page logs or fetches anything."""
    noise, pages = [], []

    def show(analysis, *, script=True):
        path = tmp_path / "report.html"
        path.write_text(report_html(analysis), encoding="utf-8")
        page = browser.new_page(java_script_enabled=script)
        pages.append(page)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: noise.append(str(message)))
        page.on("request", lambda it: it.url == path.as_uri() or noise.append(it.url))
        page.goto(path.as_uri())
        if script and analysis.nodules:
            page.wait_for_selector(".live")
        return page

    yield show
    for page in pages:
        page.close()
    assert noise == []


def greys(figure):
    canvas = figure.locator("canvas")
    width = int(canvas.get_attribute("width"))
    return np.array(canvas.evaluate(GREYS).split(",")[::4], int).reshape(-1, width)


def numbers(cells):
    return [float(text.replace("\N{MINUS SIGN}", "-")) for text in cells.all_inner_texts()]


def text_of(analysis):
    page = re.sub(r"<(script|style).*?</\1>", "", report_html(analysis), flags=re.DOTALL)
    return " ".join(re.sub(r"<[^>]*>", " ", page).replace("&#39;", "'").split())


def test_the_essentials_show_without_javascript(show):
    page = show(ANALYSIS, script=False)
    nodule, first = ANALYSIS.nodules[0], page.locator("#nodule-1")
    expect(page.locator("h1")).to_have_text("2 nodules detected")
    expect(page.locator("#summary tbody a")).to_have_text(["1", HTML_ID, "3"])
    expect(page.locator("#summary tbody tr").first).to_contain_text("0.97")
    expect(page.locator(".summary")).to_contain_text("It missed a made-up share.")
    expect(page.locator(".summary")).to_contain_text("radiologists' suspicion, not pathology")
    expect(first.locator(".probability b")).to_have_text(f"{nodule.malignancy_probability:.0%}")
    expect(first.locator(".plane img:visible")).to_have_count(3)
    expect(page.locator("#nodule-3 .probability")).to_have_count(0)
    *parts, total = numbers(first.locator(".reasons td.num"))
    assert sum(parts) == pytest.approx(total, abs=0.03)
    assert total == pytest.approx(nodule.explanation.logit, abs=0.005)

    # A ball is round in each plane, as wide as the scale bar says, and in the middle.
    for plane in first.locator(".plane").all():
        bar, frame = plane.locator(".scale"), plane.locator(".frame").bounding_box()
        px_per_mm = bar.bounding_box()["width"] / float(bar.inner_text().split()[0])
        box = plane.locator("path").evaluate("(path) => path.getBoundingClientRect().toJSON()")
        assert np.divide([box["width"], box["height"]], px_per_mm) == pytest.approx(18, abs=1)
        assert box["x"] + box["width"] / 2 == pytest.approx(frame["x"] + frame["width"] / 2, abs=3)


def test_the_letters_name_the_sides_that_are_drawn(show):
    scan = scan_with(LARGE)
    scan.hu[:, :, 60:], scan.hu[25:], scan.hu[:, :15] = 200, 200, 200  # left, head and front
    page = show(analysis_of(scan, rated(scan, LARGE)))
    for plane in page.locator(".plane").all():
        picture = greys(plane)
        row, column = np.floor_divide(picture.shape, 2)
        edges = picture[0, column], picture[row, -1], picture[-1, column], picture[row, 0]
        letters = [
            plane.locator(f"i.{side}").inner_text() for side in ("top", "right", "bottom", "left")
        ]
        assert [grey > 200 for grey in edges] == [letter in "LSA" for letter in letters]


def test_the_viewer_works_from_the_keyboard(show):
    page = show(ANALYSIS)
    axial = page.locator("#nodule-1 .plane").first
    page.keyboard.press("n")
    expect(axial.locator("output")).to_have_text("\N{MINUS SIGN}62.0")
    opening, outline = greys(axial), axial.locator("path").get_attribute("d")
    assert (opening.min(), opening.max()) == pytest.approx((68, 219), abs=1)

    for _ in range(3):
        page.keyboard.press("ArrowRight")
    expect(axial.locator("output")).to_have_text("\N{MINUS SIGN}68.0")
    assert (greys(axial) > 128).sum() == LARGE.areas[LARGE.areas.argmax() - 3]
    assert axial.locator("path").get_attribute("d") not in ("", outline)
    page.keyboard.press("c")
    assert np.array_equal(greys(axial), opening)

    page.keyboard.press("w")
    assert (greys(axial).min(), greys(axial).max()) == pytest.approx((0, 128), abs=1)
    expect(axial.locator("path")).to_be_visible()
    page.keyboard.press("o")
    expect(axial.locator("path")).to_be_hidden()
    page.keyboard.press("n")
    expect(page.locator("#nodule-2 .plane input").first).to_be_focused()


def test_a_click_moves_the_other_planes_and_takes_the_wheel(show):
    page = show(ANALYSIS)
    planes = page.locator("#nodule-1 .plane")
    before = numbers(planes.locator("output"))
    frame = planes.first.locator(".frame")
    box = frame.bounding_box()
    frame.click(position={"x": 0.75 * box["width"], "y": 0.25 * box["height"]})
    page.mouse.wheel(0, 100)
    expect(planes.first.locator("output")).to_have_text("\N{MINUS SIGN}64.0")
    after = numbers(planes.locator("output"))
    assert np.subtract(after, before) == pytest.approx((-2, -10.5, 10.5), abs=1)


def test_what_if_is_the_models_own_arithmetic(show):
    nodule, form = ANALYSIS.nodules[0], show(ANALYSIS).locator("#nodule-1 .reasons")
    values = {name: getattr(nodule, name, nodule.mean_axis_mm) for name in ADDITIVE.curves}
    for name, value in [("spiculation", 5), ("calcification", 1), ("margin", 2), ("size", 6.5)]:
        control = form.locator(f"[name={name}]")
        (control.fill if name == "size" else control.select_option)(str(value))
        values[name] = value
        logit = ADDITIVE.explain(values, image=nodule.explanation.parts["image"]).logit
        shown = f"{logit:+.2f}".replace("-", "\N{MINUS SIGN}")
        expect(form.locator("[name=logit]")).to_have_text(shown)
        expect(form.locator("[name=whatIf]")).to_have_text(f"{sigmoid(logit):.0%}")
    form.get_by_role("button", name="Reset").press("Enter")
    expect(form.locator(".what-if")).to_be_hidden()
    expect(form.locator("[name=probability]")).to_have_text(f"{nodule.malignancy_probability:.0%}")


def test_it_prints_without_controls_or_overflow(show):
    page = show(ANALYSIS)
    page.set_viewport_size({"width": 703, "height": 1032})  # A4 within the margins
    page.emulate_media(media="print")
    expect(page.locator(".tools:visible, input[type=range]:visible, .hint:visible")).to_have_count(
        0
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 703
    assert page.locator("#nodule-1").bounding_box()["height"] < 1032 / 2


def test_a_bare_model_on_a_crop_of_one_slice(show):
    grid = Grid.axial((1, 30, 30), (2.5, 0.7, 0.7))
    outline = ball(grid, (2, 10, 0), 3)
    scan = scan_with(outline, grid=grid)
    unrated = dict.fromkeys(scale.name for scale in SCALES)
    pair = rated(scan, outline, **unrated, rating_probabilities={}, explanation=None, side=None)
    page = show(analysis_of(scan, pair, model=MODEL.model_copy(update={"additive": None})))
    expect(page.locator(".plane path:visible")).to_have_count(3)
    expect(page.locator(".reasons")).to_have_count(0)
    assert "None" not in page.locator("body").inner_text()


def test_an_empty_result_is_never_called_normal(show):
    text = show(analysis_of(SCAN, detected=True)).locator("body").inner_text()
    assert "No nodule detected" in text
    assert "normal" not in text.lower()


def test_attributes_show_without_an_explanation():
    pair = rated(SCAN, LARGE, explanation=None, rating_probabilities={})
    text = text_of(analysis_of(SCAN, pair))
    assert "Margin medium (3.0)" in text
    assert "Log-odds" not in text


def test_it_quotes_the_label_and_marks_a_synthetic_scan():
    model = MODEL.model_copy(update={"label_source": "diagnosis", "positive_label": "it is cancer"})
    summary = ANALYSIS.results.scan.model_copy(update={"synthetic": True})
    results = ANALYSIS.results.model_copy(update={"scan": summary, "model": model})
    text = text_of(replace(ANALYSIS, results=results))
    assert "chance that it is cancer" in text
    assert "not pathology" not in text
    assert "Synthetic scan" in text
    assert "Synthetic scan" not in text_of(ANALYSIS)


def test_no_identifier_gets_in_through_a_warning():
    series = DicomSeries("1.2.840.99.987654", "Thorax Meyer", None)
    warning = (
        "Doe_Jane, Thorax Meyer (1.2.840.99.987654), 'Mr Roe', /home/poe/ct and x_loe.dcm of "
        "19570412 have a gap of 7.5 mm in the scan's middle."
    )
    scan = replace(SCAN, name="Doe_Jane", dicom=series)
    page = report_html(analysis_of(scan, detected=True, warnings=(warning,)))
    page = re.sub(r'"data:[^"]*"', "", page)
    assert not re.search("Doe_|Meyer|987654|Roe|poe|loe|19570412", page)
    assert "have a gap of 7.5 mm in the scan&#39;s middle." in page


def test_a_tilted_scan_leans_in_the_sagittal_plane_only():
    tilt = math.radians(20)
    steps = np.array([(0, 0, 2), (0, math.cos(tilt), math.sin(tilt)), (1, 0, 0)])
    scan = scan_with(LARGE, grid=Grid(GRID.shape_zyx, GRID.origin_lps, steps))
    planes = cut_block(scan, *rated(scan, LARGE), max_voxels=10**6).planes
    assert [plane.shear_degrees for plane in planes] == pytest.approx([0, 0, -20])


def test_ten_masses_in_pure_noise_fit_in_5_mb():
    grid = Grid.axial((200, 256, 256), (0.5, 0.55, 0.55))
    hu = np.random.default_rng(0).integers(-1024, 600, grid.shape_zyx, np.int16)
    scan, mass = Scan(hu, grid, grid), ball(Grid.axial((121,) * 3, (1, 1, 1)), (60, 60, 60), 120)
    pairs = [rated(scan, Outline(mass.mask, (40, 60, 60)))] * 10
    assert len(report_html(analysis_of(scan, *pairs)).encode()) < 5_000_000
