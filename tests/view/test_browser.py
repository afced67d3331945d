"""The page itself, in headless Chromium."""

import json
import re
from itertools import combinations
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests.deploy.tools import need_program
from tests.drivers.recordings.builders import T0
from tests.live.rig import PATIENCE
from tests.view.corner import GAP, STARTS
from tests.view.viewing import Served, chromium
from trodden.cli.main import main
from trodden.view.layers import FREE_COLOUR

pytestmark = pytest.mark.slow
expect.set_options(timeout=1000 * PATIENCE)

SOMEONE = re.compile(r"[1-9]\d* (person|people)")
ACCENT, SCAN, WALL = (0x5E, 0xE0, 0xC4), (0x7F, 0xDC, 0xFF), (0x5F, 0x6F, 0x85)
FAULT, BUSIEST = (0xFF, 0x7B, 0x72), (249, 176, 106)
COUNT_PIXELS = """([id, colour]) => {
    const canvas = document.getElementById(id);
    const pen = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    pen.drawImage(canvas, 0, 0);
    const { data } = pen.getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let n = 0; n < data.length; n += 4) {
        count += data[n + 3] > 99 && colour.every((value, c) => Math.abs(data[n + c] - value) < 6);
    }
    return count;
}"""


@pytest.fixture(scope="module")
def browser():
    need_program("chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """It may raise no error, and fetch nothing from elsewhere."""
    page, faults = browser.new_page(viewport={"width": 900, "height": 700}), []
    page.set_default_timeout(1000 * PATIENCE)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    yield page
    page.close()
    assert faults == []


def wait_for_colour(page, canvas, colour, is_there=True):
    for _ in range(PATIENCE * 5):
        if (page.evaluate(COUNT_PIXELS, [canvas, colour]) > 20) == is_there:
            return
        page.wait_for_timeout(200)
    pytest.fail(f"{colour} never {'came to' if is_there else 'left'} the {canvas}")


def seek(page, at):
    page.fill("#seek", str(at))


def test_live_through_a_restart_of_the_service(rig, page):
    emulator = rig.spawn("emulate", "--link", rig.port)
    service = rig.start()
    served = Served(rig, "--config", rig.config)
    page.goto(served.url)
    expect(page.locator("#state")).to_have_text("live · ok")
    expect(page.locator("#count")).to_have_text(SOMEONE)
    expect(page.locator("#size")).to_have_text(re.compile(r"^[1-9]"))
    wait_for_colour(page, "scene", SCAN)

    service.terminate()
    expect(page.locator("#outage")).to_contain_text("The service has been silent")
    expect(page.locator("#count")).to_be_empty()
    service.wait(PATIENCE)
    rig.start()
    expect(page.locator("#alert")).to_be_hidden()
    expect(page.locator("#count")).to_have_text(SOMEONE)

    emulator.terminate()
    expect(page.locator("#outage")).to_contain_text("No scans for")
    expect(page.locator("#problems")).to_contain_text("lms: ")
    served.stop()
    expect(page.locator("#outage")).to_contain_text("The viewer has stopped")
    expect(page.locator("#actors dd")).to_have_text(["unknown"] * 6)


def test_a_replay_plays_seeks_and_steps(rig, page, log):
    served = Served(rig, log)
    served.read_through()
    page.goto(served.url)
    expect(page.locator("#title")).to_have_text(log.name)
    expect(page.locator("#count")).to_have_text("1 person")  # it plays by itself
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_attribute("aria-pressed", "false")

    at = STARTS[-1] + 3
    seek(page, at + 0.05)
    expect(page.locator("#stamp")).to_have_text(f"{T0 + at:.3f}")
    expect(page.locator("#people")).to_contain_text("seen")
    wait_for_colour(page, "floor", WALL)
    for button in ("#forward", "#forward", "#forward", "#back"):
        page.click(button)
    expect(page.locator("#stamp")).to_have_text(f"{T0 + at + 0.2:.3f}")

    page.uncheck("[name=scans]")
    wait_for_colour(page, "scene", SCAN, is_there=False)
    seek(page, GAP[1] - 1)
    expect(page.locator("#outage")).to_contain_text("no scans")
    seek(page, 0.5)
    expect(page.locator("#count")).to_have_text("0 people")
    expect(page.locator("#size")).to_have_text("0 states, 0 transitions")

    page.select_option("#speed", "16")
    page.click("#play")
    expect(page.locator("#time")).to_have_text("1:11.9 / 1:12")

    served.stop()  # another viewer takes the port, and the page starts afresh
    assert main(["learn", str(log), "--model", str(rig.model)]) == 0
    Served(rig, "--model", rig.model, port=served.port)
    expect(page.locator("#state")).to_have_text("model")


def test_it_says_what_is_slow_refused_or_broken(rig, page, damaged_log):
    served, held = Served(rig, damaged_log), []
    status = served.read_through()
    page.route("**/data/traffic*", lambda route: held.append(route))
    page.goto(served.url)
    expect(page.locator("#state")).to_have_text("replay · 1 warning")
    expect(page.locator("#notes")).to_be_in_viewport()
    expect(page.locator("#hint")).to_contain_text("Preparing forecasts")
    expect(page.locator("#busy")).to_have_text("not loaded")

    page.click("#play")
    seek(page, STARTS[0] + 3)
    expect(page.locator("#count")).to_have_text("1 person")
    page.route("**/data/forecasts*", lambda route: route.fulfill(json={"refused": "it is busy"}))
    page.fill("#horizon", "5")
    expect(page.locator("#hint")).to_have_text("No forecasts: it is busy")
    held.pop().continue_()
    page.unroute_all()
    page.fill("#horizon", "6")
    expect(page.locator("#hint")).to_be_hidden()

    status["timeline"]["failure"] = "the disk has gone"
    status["problems"] = [{"code": "wrong_map", "message": "it is another place"}]
    page.route("**/data/status*", lambda route: route.fulfill(json=status))
    expect(page.locator("#problems li")).to_have_text(["the disk has gone", "it is another place"])
    expect(page.locator("#state")).to_have_text("replay · cut short")
    wait_for_colour(page, "marks", FAULT)


def test_a_drag_on_a_phone_asks_the_model(rig, page, log):
    assert main(["learn", str(log), "--model", str(rig.model)]) == 0
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(Served(rig, "--model", rig.model).url)
    wait_for_colour(page, "floor", WALL)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.click("#ask")
    page.mouse.move(160, 470)
    page.mouse.down()
    with page.expect_response("**/data/probe*") as answer:
        page.mouse.move(160, 410)
    page.mouse.up()
    path = answer.value.json()["path"]
    assert path[1][1] > path[0][1]  # up the screen is up the map
    wait_for_colour(page, "scene", ACCENT)
    page.click("#menu")
    page.fill("#hour", "3")
    expect(page.locator("#hour-text")).to_have_text("3:00 UTC, never watched")
    expect(page.locator("[name=traffic]")).to_be_checked()


@pytest.fixture
def paused(rig, page, log):
    """At a moment when someone is walking."""
    served = Served(rig, log)
    served.read_through()
    page.goto(served.url)
    expect(page.locator("#play")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("Space")
    seek(page, STARTS[-1] + 3.05)
    expect(page.locator("#stamp")).to_have_text(f"{T0 + STARTS[-1] + 3:.3f}")
    return served


def wait_for_view(page, holds):
    """Until the middle of the picture and its size in metres, as the page asks with them, suit."""

    def suits(request):
        asked = {name: float(value) for name, value in parse_qsl(urlsplit(request.url).query)}
        return holds(asked["x"], asked["y"], asked["width"], asked["height"])

    return page.expect_request(lambda request: "/data/week" in request.url and suits(request))


def test_keys_drive_a_replay_after_a_click_and_a_reload_keeps_its_time(paused, page):
    at = STARTS[-1] + 3
    page.select_option("#speed", "0.1")
    for control in ("[name=robot]", "#fit", "#horizon", "#people button"):
        page.click(control)
        page.keyboard.press("ArrowRight")
        at += 0.1
        expect(page.locator("#stamp")).to_have_text(f"{T0 + at:.3f}")
    page.reload()
    expect(page.locator("#stamp")).to_have_text(f"{T0 + at:.3f}")
    expect(page.locator("#speed")).to_have_value("0.1")
    page.click("[name=truth]")
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("[name=truth]")).not_to_be_checked()
    page.keyboard.press("Shift+Tab")  # a control that the keyboard has reached keeps its keys
    page.keyboard.press("Space")
    expect(page.locator("[name=regions]")).not_to_be_checked()


def test_the_keyboard_alone_pans_and_asks(paused, page):
    page.locator("#ask").press("Enter")
    page.keyboard.press("Enter")
    with page.expect_request("**/data/probe*") as asked:
        for key in ("ArrowRight", "ArrowRight", "ArrowUp", "ArrowUp", "Enter"):
            page.keyboard.press(key)
    (_, x, y), *_, (_, right, up) = json.loads(dict(parse_qsl(asked.value.url))["history"])
    assert right - x == pytest.approx(up - y, abs=0.01)
    assert right > x
    wait_for_colour(page, "scene", ACCENT)
    page.keyboard.press("Escape")
    expect(page.locator("#ask")).to_have_attribute("aria-pressed", "false")
    wait_for_colour(page, "scene", ACCENT, is_there=False)


def test_fit_and_the_list_bring_people_into_view(paused, page):
    frame = paused.data("frame", at=STARTS[-1] + 3)
    frame["people"][0] |= {"x": 40, "id": 77}
    far = {"id": 77, "known": True, "path": [[40, 30]], "routes": [], "region": [[40, 30, 9, 9, 0]]}
    forecasts = {"at": frame["at"], "horizon": 5, "people": [far]}
    page.check("[name=week]")
    with wait_for_view(page, lambda x, *_: x < -5):
        for _ in range(20):
            page.keyboard.press("Shift+ArrowLeft")
    page.route("**/data/frame*", lambda route: route.fulfill(json=frame))
    page.route("**/data/forecasts*", lambda route: route.fulfill(json=forecasts))
    with page.expect_response("**/data/forecasts?horizon=5*"):
        page.fill("#horizon", "5")
    with wait_for_view(page, lambda x, *_: x == 40):
        page.click("#people [value='77']")
    with wait_for_view(
        page, lambda x, y, width, height: x + width / 2 > 49 and y + height / 2 > 39
    ):
        page.click("#fit")


def test_a_row_of_the_list_keeps_its_person(paused, page):
    page.set_viewport_size({"width": 1280, "height": 800})
    frame = paused.data("frame", at=STARTS[-1] + 3)
    someone = frame["people"][0]
    page.route("**/data/frame*", lambda route: route.fulfill(json=frame))
    for horizon, ids in enumerate(([7, 8, 9], [8, 9], [9, 10]), 5):
        frame["people"] = [someone | {"id": id_} for id_ in ids]
        page.eval_on_selector("#horizon", f"slider => slider.value = {horizon}")
        expect(page.locator("#people b")).to_have_text([str(n) for n in sorted({8, *ids})])
        if ids[0] == 7:
            page.focus("#people [value='8']")
        expect(page.locator("#people [value='8']")).to_be_focused()
    expect(page.locator("#people [value='8']")).to_contain_text("gone")
    expect(page.locator("#people")).to_be_in_viewport(ratio=1)


def test_nothing_covers_anything_on_a_small_screen(paused, page):
    paused.stop()
    expect(page.locator("#outage")).to_contain_text("The viewer has stopped")
    page.set_viewport_size({"width": 360, "height": 640})
    page.click("#menu")
    for width, height in ((360, 640), (320, 568), (667, 375)):
        page.set_viewport_size({"width": width, "height": height})
        parts = ("#state", "#menu", "#outage", "nav", "#time", "#stamp", "footer .key", "#speed")
        boxes = [page.locator(part).bounding_box() for part in parts]
        for a, b in combinations(boxes, 2):
            assert any(
                min(a[at] + a[size], b[at] + b[size]) < max(a[at], b[at]) + 1
                for at, size in (("x", "width"), ("y", "height"))
            ), (width, a, b)
        assert all(0 <= box["x"] <= width - box["width"] for box in boxes)
        assert page.locator("#scene").bounding_box()["height"] > 200


def test_a_model_shows_its_week_and_what_the_tracker_knows(rig, page, log):
    assert main(["learn", str(log), "--model", str(rig.model)]) == 0
    page.goto(Served(rig, rig.model).url)
    page.uncheck("[name=walls]")
    page.check("[name=place]")
    wait_for_colour(page, "floor", FREE_COLOUR)
    page.uncheck("[name=place]")
    page.check("[name=week]")
    watched = page.locator("#week-hours i:not(.unwatched)")
    expect(watched).to_have_count(1)
    day, hour = re.match(r"(\w+) (\d+):00: [1-9]", watched.get_attribute("title")).groups()
    watched.click()
    expect(page.locator("#day-text")).to_have_text(day)
    expect(page.locator("#busy")).to_contain_text("or more")
    wait_for_colour(page, "floor", BUSIEST)
    page.fill("#hour", str((int(hour) + 12) % 24))
    expect(page.locator("#hour-text")).to_contain_text("never watched")
    wait_for_colour(page, "floor", BUSIEST, is_there=False)


def test_another_floor_is_named_and_nothing_of_the_last_one_stays(paused, page):
    wait_for_colour(page, "floor", WALL)
    frame = paused.data("frame", at=STARTS[-1] + 3) | {"floor": "ward-2"}
    page.route("**/data/traffic*", lambda route: route.fulfill(json={"refused": "not yet"}))
    page.route("**/data/frame*", lambda route: route.fulfill(json=frame))
    page.fill("#horizon", "5")
    expect(page.locator("#floor-name")).to_have_text("floor ward-2")
    wait_for_colour(page, "floor", WALL, is_there=False)


def test_the_demo_plays_in_it_and_keeps_its_model(rig, page):
    served = Served(rig, "--view", "--model", rig.model, command="demo")
    page.goto(served.url)
    expect(page.locator("#count")).to_have_text(SOMEONE)
    expect(page.locator("#size")).to_have_text(re.compile(r"^[1-9]"))
    served.stop()
    assert Served(rig, "--model", rig.model).data("hmm")["states"]
