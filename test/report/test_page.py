import numpy as np
import pytest
from browser import BROWSER, needs_a_browser
from helpers import TINY, box_scene, config_with
from made_runs import made_run
from playwright.sync_api import sync_playwright

from sweeper_rl.cli.main import main
from sweeper_rl.env.episodes import home_site
from sweeper_rl.evaluate import picture
from sweeper_rl.learn.training import Training
from sweeper_rl.maps.floor import CELL
from sweeper_rl.report.conclusion import conclude
from sweeper_rl.runs.folder import RunFolder

NAME, NOTE = "<img src=x onerror=alert(1)> $a_$", "</p><script>alert(1)</script>\nsecond line: é"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Of a real run with a live change, a faulty one that is cut off in mid-row, and one with no row."""
    root = tmp_path_factory.mktemp("runs")
    closing = {"train.eval_episodes": 3, "train.eval_world": "twin", "recovery.enabled": False, "train.note": NOTE}
    training = Training(config_with(TINY, closing), RunFolder(root / NAME))
    for k in range(8):
        training.iterate()
        if k == 3:
            training.change({"reward.collision": -0.75, "train.note": NOTE + "$_$"})
    training.close()
    conclude(training)
    cut_off, empty = made_run(root / "a" / "seed_0", {"reward.edge": 20}), made_run(root / "b" / "seed_0", rows=0)
    with cut_off.metrics.open("a") as file:
        file.write("51000,15")
    assert main(["report", *map(str, (root / NAME, cut_off.path, empty.path)), "--out", str(root / "all.html")]) == 0
    return root / "all.html"


def test_each_run_is_shown_as_far_as_it_goes(report):
    page = report.read_text()
    assert "a/seed_0" in page and "50,000" in page and "dominant_term" in page and "No iteration has finished" in page
    assert "collision&nbsp;-0.75" in page and "<script" not in page and "<img src=x" not in page


@pytest.mark.slow
@needs_a_browser
def test_it_opens_offline_and_fits_a_laptop(report):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page, seen = browser.new_page(viewport={"width": 1280, "height": 720}, offline=True), []
        page.on("request", lambda request: seen.append(request.url))
        page.on("dialog", lambda dialog: seen.append(dialog.dismiss()))
        page.goto(report.as_uri())
        assert seen == [report.as_uri()]
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == 1 + (6 + 2) + 2 and min(widths) > 200
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280
        assert page.locator("#run1 h1").inner_text() == NAME and NOTE in page.locator("#run1 .note").inner_text()
        assert page.locator("#versions tr").count() == 1 + 3
        page.get_by_role("link", name="a/seed_0").click()
        assert 0 <= page.locator("#run2 .findings").bounding_box()["y"] < 720


@pytest.mark.parametrize("stretch", [7, 2000])
def test_passes_count_a_way_back_but_no_standing(monkeypatch, stretch):
    monkeypatch.setattr(picture, "STRETCH", stretch)
    config = config_with()
    site, there = home_site(config, box_scene()), np.linspace(1, 3, 41)
    x = np.concatenate([there, np.full(30, 3.0), there[:19:-1]])
    passes = picture.count_passes(site, config.robot, np.column_stack([x, 0 * x + 2, 0 * x]))
    assert [(passes == k).sum() * CELL**2 for k in (1, 2, 3)] == pytest.approx([0.3, 0.3, 0], abs=0.025)
