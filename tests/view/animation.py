"""Films `trodden demo --view` for the README: python -m tests.view.animation"""

import base64
import io
from pathlib import Path

import numpy as np
from PIL import Image

from tests.live.rig import PATIENCE, Rig
from tests.view.viewing import Served, chromium

OUT = Path(__file__).parents[2] / "docs/images/viewer.gif"
SIZE = {"width": 960, "height": 680}
LEARNING = 30  # s before filming starts
FILMED = 6.4  # s
RATE = 7.5  # frames a second
HORIZON = "6"  # s


def film() -> list[Image.Image]:
    shots = []
    with Rig() as rig, chromium() as browser:
        page = browser.new_page(viewport=SIZE)
        page.goto(Served(rig, "--view", command="demo").url)
        page.get_by_text("live · ok").wait_for(timeout=1000 * PATIENCE)
        page.fill("#horizon", HORIZON)
        page.click("#fit")
        page.mouse.move(0, 0)
        page.wait_for_timeout(1000 * LEARNING)
        tools = page.context.new_cdp_session(page)

        def keep(shot):
            shots.append((shot["metadata"]["timestamp"], shot["data"]))
            tools.send("Page.screencastFrameAck", {"sessionId": shot["sessionId"]})

        tools.on("Page.screencastFrame", keep)
        tools.send("Page.startScreencast", {"format": "png"})
        page.wait_for_timeout(1000 * FILMED)
        tools.remove_listener("Page.screencastFrame", keep)
        tools.send("Page.stopScreencast")
    times = np.array([t for t, _ in shots])
    nearest = (abs(times - t).argmin() for t in np.arange(times[0], times[-1], 1 / RATE))
    return [Image.open(io.BytesIO(base64.b64decode(shots[n][1]))).convert("RGB") for n in nearest]


def main() -> None:
    frames = film()
    # With one palette and no dither, what stands still costs nothing after the first frame.
    sheet = Image.fromarray(np.vstack(frames)).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=3)
    width, height = frames[0].size
    first, *rest = (sheet.crop((0, y, width, y + height)) for y in range(0, sheet.height, height))
    first.save(OUT, save_all=True, append_images=rest, duration=1000 / RATE, loop=0, optimize=True)


if __name__ == "__main__":
    main()
