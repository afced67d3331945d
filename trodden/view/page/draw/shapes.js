/** @import {Camera} from "../camera.js" */
/** @import {Pen, Point} from "../types.js" */

import { FLOOR, FONT } from "../palette.js";

/** @param {Pen} pen @param {Camera} camera @param {Point[]} points in metres */
export function trace(pen, camera, points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(...camera.toScreen(x, y));
}

/**
 * @param {Pen} pen
 * @param {string} colour
 * @param {number} width
 * @param {number} [alpha]
 * @param {number[]} [dashes]
 */
export function stroke(pen, colour, width, alpha = 1, dashes = []) {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.globalAlpha = alpha;
  pen.setLineDash(dashes);
  pen.stroke();
}

/** @param {Pen} pen @param {string | CanvasGradient} colour @param {number} [alpha] */
export function fill(pen, colour, alpha = 1) {
  pen.fillStyle = colour;
  pen.globalAlpha = alpha;
  pen.fill();
}

/** @param {Pen} pen @param {Point} centre @param {number} radius */
export function circle(pen, centre, radius) {
  pen.beginPath();
  pen.arc(...centre, radius, 0, 2 * Math.PI);
}

/** Adds an arrow in pixels. @param {CanvasPath} path @param {Point} from @param {Point} to @param {number} head */
export function arrow(path, from, [x, y], head) {
  path.moveTo(...from);
  path.lineTo(x, y);
  if (!head) return;
  const back = Math.atan2(from[1] - y, from[0] - x);
  path.moveTo(x + head * Math.cos(back - 0.5), y + head * Math.sin(back - 0.5));
  path.lineTo(x, y);
  path.lineTo(x + head * Math.cos(back + 0.5), y + head * Math.sin(back + 0.5));
}

/**
 * Text on a dark tab, unless it would cover one of those whose centres are in `taken`.
 * @param {Pen} pen @param {string} text @param {Point} centre @param {string} colour
 * @param {Point[]} taken
 */
export function tag(pen, text, [x, y], colour, taken) {
  pen.font = `600 11px ${FONT}`;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  const width = pen.measureText(text).width + 8;
  if (taken.some(([left, top]) => Math.abs(x - left) < width && Math.abs(y - top) < 15)) return;
  taken.push([x, y]);
  pen.beginPath();
  pen.roundRect(x - width / 2, y - 8, width, 16, 4);
  fill(pen, FLOOR, 0.75);
  pen.globalAlpha = 1;
  pen.fillStyle = colour;
  pen.fillText(text, x, y + 0.5);
}
