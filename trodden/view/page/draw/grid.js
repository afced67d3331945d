/** @import {Camera} from "../camera.js" */
/** @import {Pen} from "../types.js" */

import { FONT, MUTED } from "../palette.js";

const CLOSEST = 64; // pixels between lines

/** Lines at round numbers of metres, named along two edges. @param {Pen} pen @param {Camera} camera */
export function drawGrid(pen, camera) {
  const { width, height } = camera;
  const least = CLOSEST / camera.scale;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find((n) => n * decade >= least) ?? 10);
  const [[west, north], [east, south]] = [camera.toFloor(0, 0), camera.toFloor(width, height)];
  pen.font = `10px ${FONT}`;
  pen.fillStyle = MUTED;

  /** @param {number} metres @param {number} x @param {number} y */
  const name = (metres, x, y) => {
    pen.globalAlpha = 0.8;
    pen.fillText(`${Number(metres.toFixed(1))} m`.replace("-", "−"), x, y);
    pen.globalAlpha = 0.08;
  };

  pen.globalAlpha = 0.08;
  for (let n = Math.ceil(west / step); n * step < east; n++) {
    const left = Math.round(camera.toScreen(n * step, 0)[0]);
    pen.fillRect(left, 0, 1, height);
    name(n * step, left + 4, height - 6);
  }
  for (let n = Math.ceil(south / step); n * step < north; n++) {
    const top = Math.round(camera.toScreen(0, n * step)[1]);
    pen.fillRect(0, top, width, 1);
    if (top < height - 24) name(n * step, 6, top - 4);
  }
}
