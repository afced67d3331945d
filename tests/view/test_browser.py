"""The page itself, in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.deploy.tools import need_program
from tests.drivers.recordings.builders import T0
from tests.live.rig import PATIENCE
from tests.view.corner import GAP, STARTS
from tests.view.viewing import Served, chromium
from trodden.cli.main import main

pytestmark = pytest.mark.slow
expect.set_options(timeout=1000 * PATIENCE)

SOMEONE = re.compile(r"[1-9]\d* (person|people)")
ACCENT, SCAN, WALL = (0x5E, 0xE0, 0xC4), (0x7F, 0xDC, 0xFF), (0x5F, 0x6F, 0x85)
FAULT = (0xFF, 0x7B, 0x72)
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


def test_the_demo_plays_in_it_and_keeps_its_model(rig, page):
    served = Served(rig, "--view", "--model", rig.model, command="demo")
    page.goto(served.url)
    expect(page.locator("#count")).to_have_text(SOMEONE)
    expect(page.locator("#size")).to_have_text(re.compile(r"^[1-9]"))
    served.stop()
    assert Served(rig, "--model", rig.model).data("hmm")["states"]
