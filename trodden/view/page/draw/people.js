/** @import {Camera} from "../camera.js" */
/** @import {Pen, Person, Point} from "../types.js" */

import { FLOOR, personColour, TEXT } from "../palette.js";
import { arrow, circle, fill, stroke, tag, trace } from "./shapes.js";

const WALKING = 0.2; // m/s
const FADES = 3; // stretches of a trail, each fainter than the last

/** A live id is long, and its last digits tell people apart. @param {number} id */
export const shortId = (id) => (id < 1e5 ? String(id) : `…${String(id).slice(-3)}`);

/** @param {Camera} camera */
const radiusOf = (camera) => Math.min(Math.max(0.11 * camera.scale, 3.5), 8);

/** @param {Pen} pen @param {Camera} camera @param {Person} person @param {boolean} isPlain */
export function drawTrail(pen, camera, { id, x, y, trail }, isPlain) {
  /** @type {Point[]} */
  const points = [...trail, [x, y]];
  const stretch = Math.ceil(points.length / FADES);
  pen.lineCap = "butt";
  for (let fade = 0; fade < FADES; fade++) {
    trace(pen, camera, points.slice(fade * stretch, (fade + 1) * stretch + 1));
    stroke(pen, personColour(id), isPlain ? 1 : 0.6 * radiusOf(camera), 0.14 * (fade + 1));
  }
  pen.lineCap = "round";
}

/**
 * The arrow is one second's walk.
 * @param {Pen} pen @param {Camera} camera @param {Person} person @param {boolean} isPlain
 */
export function drawPerson(pen, camera, { id, x, y, vx, vy, seen, confidence }, isPlain) {
  const width = isPlain ? 1 : 1.5;
  const [colour, centre, radius] = [personColour(id), camera.toScreen(x, y), radiusOf(camera)];
  if (Math.hypot(vx, vy) > WALKING) {
    pen.beginPath();
    arrow(pen, centre, camera.toScreen(x + vx, y + vy), radius);
    stroke(pen, colour, width, seen ? 1 : 0.5);
  }
  circle(pen, centre, radius);
  fill(pen, seen ? colour : FLOOR);
  if (!seen) stroke(pen, colour, 1.5, 1, [2, 3]);
  pen.beginPath();
  pen.arc(...centre, 1.4 * radius + 1.5, -Math.PI / 2, (2 * confidence - 0.5) * Math.PI);
  stroke(pen, colour, width, seen ? 0.9 : 0.35);
}

/** @param {Pen} pen @param {Camera} camera @param {Person[]} people @param {number | null} chosen */
export function drawNames(pen, camera, people, chosen) {
  /** @type {Point[]} */
  const taken = [];
  const chosenFirst = [...people].sort((a, b) => Number(b.id === chosen) - Number(a.id === chosen));
  for (const { id, x, y, seen, confidence } of chosenFirst) {
    const [left, top] = camera.toScreen(x, y);
    const detail = ` · ${Math.round(100 * confidence)}%${seen ? "" : " · hidden"}`;
    const text = id === chosen ? id + detail : shortId(id);
    tag(pen, text, [left, top - 1.4 * radiusOf(camera) - 12], personColour(id), taken);
  }
}

/** @param {Pen} pen @param {Camera} camera @param {Person} person @param {boolean} isPlain */
export function drawFuture(pen, camera, { x, y, future, lasts }, isPlain) {
  const end = future.at(-1);
  if (!end) return;
  trace(pen, camera, [[x, y], ...future]);
  if (isPlain) stroke(pen, TEXT, 1, 0.25);
  else stroke(pen, TEXT, 2, 0.8, [0, 5]);
  if (!lasts) return;
  const [left, top] = camera.toScreen(...end);
  const arm = isPlain ? 2 : 3.5;
  pen.beginPath();
  for (const lean of [-arm, arm]) arrow(pen, [left - lean, top - arm], [left + lean, top + arm], 0);
  stroke(pen, TEXT, isPlain ? 1 : 1.5, isPlain ? 0.5 : 0.9);
}
