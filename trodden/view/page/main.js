/** Joins the page's parts, and runs them once for each animation frame. */

import { Camera } from "./camera.js";
import { showHealth } from "./health.js";
import { Panel } from "./panel.js";
import { Player } from "./player.js";
import { Stage } from "./stage.js";
import { World } from "./world.js";

const TEXT_PERIOD = 150; // ms; figures that change faster cannot be read

const stale = { picture: true, text: true };
const changed = () => {
  stale.picture = stale.text = true;
};

const camera = new Camera();
const player = new Player();
/** @type {Panel} */
const panel = new Panel(changed, (id) => stage.seek(id));
const world = new World(panel, player, camera, changed);
const stage = new Stage(camera, world, changed);

let [tickedAt, writtenAt] = [0, 0];

/** @param {number} now */
function tick(now) {
  requestAnimationFrame(tick);
  player.tick(now - tickedAt);
  stage.tick(now - tickedAt);
  world.tick(now);
  tickedAt = now;
  if (stale.text && now - writtenAt > TEXT_PERIOD) {
    [stale.text, writtenAt] = [false, now];
    showHealth(world);
    panel.show(world);
  }
  if (stale.picture) {
    stale.picture = false;
    stage.show(panel.layers);
  }
}

requestAnimationFrame(tick);
