"""The page in a real browser, on live stacks."""

import os
import signal

import pytest
from browser import BROWSER, needs_a_browser
from flat import KITCHEN, save_flat
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist
from helpers import SWEEPER
from playwright.sync_api import expect, sync_playwright
from ros_harness import PATIENCE, nodes_of
from web_client import WebClient

from sweeper_rl.core.stamped import read_pose, read_twist
from sweeper_rl.maps.places_file import load_places

pytestmark = [pytest.mark.slow, needs_a_browser]
SIMULATION = *SWEEPER, "up", "run_sim", "web:=0", "policy:=planner", "autostart:=false"


@pytest.fixture
def page():
    """A phone's. No script may fail, and nothing may be fetched from elsewhere."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page, faults = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.set_default_timeout(1000 * PATIENCE)
        expect.set_options(timeout=1000 * PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: "http://127.0.0.1:" in request.url or faults.append(request.url))
        yield page
        assert not faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def tap(page, *places):
    """On the flat's map, which with its rim is 5.1 m wide and fills the canvas but for a margin."""
    box = page.locator("#map").bounding_box()
    scale = (box["width"] - 28) / 5.1
    for x, y in places:
        page.mouse.click(
            box["x"] + box["width"] / 2 + scale * (x - 2.5), box["y"] + box["height"] / 2 - scale * (y - 1)
        )


def test_a_tapped_room_is_cleaned_through_an_emergency_stop_and_ends_in_the_history(ros, page):
    stack = ros.start(*SIMULATION, *save_flat(ros.folder), "speed:=4")
    web, commands, state = WebClient(ros), ros.listen("cmd_vel", Twist), page.locator("#state")
    page.goto(web.url)
    expect(state).to_have_text("Docked")
    tap(page, (4, 1.5))
    expect(page.get_by_role("button", name=f"1 · {KITCHEN}")).to_have_attribute("aria-pressed", "true")
    press(page, "Clean 1 room")
    expect(page.locator("#reason")).to_have_text(f"On the way to {KITCHEN}")
    assert web.send("POST", "/api/places/rename_room", {"room": KITCHEN, "name": "x"})[0] == 409

    press(page, "Emergency stop")
    expect(state).to_have_text("Emergency stop")
    ros.until(lambda: commands and read_twist(commands[-1]) == (0, 0))
    status, answer = web.send("POST", "/api/start", {"rooms": ["hall"]})
    assert status == 409 and "emergency stop" in answer["error"]
    assert list(ros.get("policy", "job.rooms").string_array_value) == [KITCHEN] and web.get("state")["has_job"]
    press(page, "Release")
    press(page, "Arm")
    press(page, "Pause")
    press(page, "Resume")
    expect(state).to_have_text("Docked")
    assert web.get("state")["room_coverage"][KITCHEN] > 0.93 and len(web.get("path")["points"]) > 200

    page.get_by_role("link", name="History").click()
    expect(page.locator("#jobs")).to_contain_text(KITCHEN)
    expect(page.locator("#jobs img")).to_have_js_property("naturalWidth", 800)
    expect(page.get_by_role("button", name="Emergency stop")).to_be_in_viewport()

    os.kill(nodes_of(stack)["dashboard"], signal.SIGKILL)
    expect(page.locator("#offline")).to_be_visible()
    ros.until(lambda: "carries on without it" in ros.log)
    assert ros.call("/policy/start_cleaning").success


def test_each_edit_reaches_the_file_and_a_new_zone_holds_at_once(ros, page):
    ros.environment["SWEEPER_WEB_TOKEN"] = "0123456789abcdef"
    ros.start(*SIMULATION, *save_flat(ros.folder))
    told = ros.listen("initialpose", PoseWithCovarianceStamped)
    page.goto(f"{WebClient(ros).url}/#edit")
    page.get_by_label("token").fill("0123456789abcdef")
    page.keyboard.press("Enter")

    def saved(name=None, verb="Save"):
        if name:
            page.get_by_label("Name", exact=True).fill(name)
        press(page, verb)
        expect(page.locator("#tool")).to_be_hidden()
        return load_places(ros.folder / "places.yaml")

    ros.until(lambda: ros.status("policy")["state"] == "docked")
    press(page, "Rename study")
    assert "<img src=x>" in saved("<img src=x>").rooms
    press(page, "Split <img src=x>")
    tap(page, (1.8, 0.6), (3.2, 0.6))
    assert saved("nook").room_shape("nook").area == pytest.approx(1.7 * 0.6, abs=0.05)
    press(page, "Merge nook")
    tap(page, (2.5, 1.5))
    assert list(saved().rooms) == ["hall", KITCHEN, "nook"]
    press(page, "Delete rug")
    assert not saved(verb="Delete").keep_out

    press(page, "Place the dock")
    tap(page, (1.65, 0.5), (2, 0.5))
    press(page, "Save")
    expect(page.locator("#tool-error")).to_contain_text("is in a wall")
    for _ in range(2):
        press(page, "Undo")
    tap(page, (4, 1.7), (4, 2))
    assert saved().dock.pose == pytest.approx((4, 1.7, 1.57), abs=0.05)

    ros.until(lambda: ros.status("policy")["state"] == "idle")
    press(page, "Place the robot")
    tap(page, (0.3, 1), (0, 1))
    saved()
    ros.until(lambda: told and read_pose(told[-1].pose.pose)[:2] == pytest.approx((0.3, 1), abs=0.02))

    press(page, "Draw a zone")  # by the keys alone, around the robot
    for key in ["ArrowLeft"] * 16 + ["ArrowUp"] * 3 + ["Enter"] + ["ArrowRight"] * 6 + ["ArrowDown"] * 6 + ["Enter"]:
        page.keyboard.press(key)
    assert list(saved("mat").keep_out) == ["mat"]
    ros.until(lambda: "inside the keep-out zone 'mat'" in ros.status("policy")["state"])


def test_weights_are_set_both_ways_and_marked_on_the_curves(ros, page):
    ros.start(*SWEEPER, "up", "train_sim", "web:=0", "config:=tiny.yaml", "minutes:=10", "out:=run")
    web = WebClient(ros)
    page.goto(web.url)
    expect(page.locator("#terms .curve")).to_have_count(13)
    page.get_by_label("collision", exact=True).fill("-0.75")
    page.keyboard.press("Enter")
    expect(page.locator("#changes")).to_contain_text("collision -0.25 → -0.75")
    assert ros.get("reward_monitor", "reward.collision").double_value == -0.75
    assert ros.set("reward_monitor", "reward.edge", 20.0).successful
    expect(page.get_by_label("edge", exact=True)).to_have_value("20")
    expect(page.locator("#score .change")).to_have_count(2)
    expect(page.locator("#findings")).to_contain_text("reward.edge")

    for mistake in ({"time": -1, "colision": -1}, {"time": -1, "collision": 1e30}):
        assert web.send("PUT", "/api/weights", mistake)[0] == 400
    assert ros.get("reward_monitor", "reward.time").double_value == -0.03
