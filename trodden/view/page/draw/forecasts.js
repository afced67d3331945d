/** @import {Camera} from "../camera.js" */
/** @import {Ellipse, Forecast, Pen, Point} from "../types.js" */

import { FLOOR } from "../palette.js";
import { circle, fill, stroke, tag, trace } from "./shapes.js";

const OUTLINE_POINTS = 64;
const PLAIN_OUTLINE_POINTS = 20;

/**
 * @typedef {object} Look
 * @property {string} colour
 * @property {number} weight from 0 to 1; forecasts in a crowd are fainter
 * @property {boolean} isPlain
 * @property {boolean} isBold on a dark ground of its own, so that it shows over any layer
 * @property {Point} from where the person is now
 * @property {number} spent the share of the forecast that is already past
 */

/** @param {Pen} pen @param {Camera} camera @param {Forecast} forecast @param {Look} look */
export function drawRegion(pen, camera, { region }, { colour, weight, isPlain, isBold }) {
  const outlines = region.map((each) =>
    outlineOf(each, isPlain ? PLAIN_OUTLINE_POINTS : OUTLINE_POINTS),
  );
  pen.beginPath();
  for (const outline of outlines) {
    pen.moveTo(...camera.toScreen(...outline[0]));
    for (const point of outline) pen.lineTo(...camera.toScreen(...point));
  }
  if (isBold) fill(pen, FLOOR, 0.55);
  fill(pen, colour, isBold ? 0.25 : (isPlain ? 0.15 : 0.1) * weight);
  if (isPlain) return;
  pen.beginPath();
  outlines.forEach((outline, own) => {
    let wasOutside = false;
    for (const point of outline) {
      const isOutside = region.every((other, index) => index === own || !holds(other, point));
      if (isOutside) pen[wasOutside ? "lineTo" : "moveTo"](...camera.toScreen(...point));
      wasOutside = isOutside;
    }
  });
  if (isBold) stroke(pen, FLOOR, 5, 0.8);
  stroke(pen, colour, isBold ? 2 : 1, isBold ? 1 : 0.4 * weight);
}

/** @param {Pen} pen @param {Camera} camera @param {Forecast} forecast @param {Look} look */
export function drawRoutes(
  pen,
  camera,
  { path, routes },
  { colour, weight, isPlain, isBold, from, spent },
) {
  /** @param {Point[]} points */
  const ahead = (points) => [from, ...points.slice(Math.floor(spent * points.length))];
  const alpha = 0.5 + weight / 2;
  for (const route of routes.length > 1 ? routes : []) {
    trace(pen, camera, ahead(route.path));
    if (isPlain) stroke(pen, colour, 1, 0.5 * route.probability);
    else stroke(pen, colour, 1 + weight * route.probability, 0.6 * alpha, [4, 5]);
  }
  trace(pen, camera, ahead(path));
  if (isBold) stroke(pen, FLOOR, 5, 0.8);
  stroke(pen, colour, isPlain ? 1 : 1 + 1.25 * weight, alpha);
  circle(pen, camera.toScreen(...path[path.length - 1]), 1.5 + 2 * weight);
  fill(pen, colour, alpha);
}

/**
 * @param {Pen} pen @param {Camera} camera @param {Forecast} forecast @param {Look} look
 * @param {Point[]} taken where there is text already
 */
export function drawChances(pen, camera, { routes }, { colour }, taken) {
  for (const { probability, path } of routes.length > 1 ? routes : []) {
    const [left, top] = camera.toScreen(...path[path.length - 1]);
    tag(pen, `${Math.round(100 * probability)}%`, [left, top + 15], colour, taken);
  }
}

/** @param {Ellipse} ellipse @param {number} [points] @returns {Point[]} */
export function outlineOf([x, y, along, across, heading], points = PLAIN_OUTLINE_POINTS) {
  const [cos, sin] = [Math.cos(heading), Math.sin(heading)];
  return Array.from({ length: points + 1 }, (_, n) => {
    const angle = (2 * Math.PI * n) / points;
    const [u, v] = [along * Math.cos(angle), across * Math.sin(angle)];
    return [x + u * cos - v * sin, y + u * sin + v * cos];
  });
}

/** @param {Ellipse} ellipse @param {Point} point */
function holds([x, y, along, across, heading], point) {
  const [dx, dy, cos, sin] = [point[0] - x, point[1] - y, Math.cos(heading), Math.sin(heading)];
  return ((dx * cos + dy * sin) / along) ** 2 + ((dy * cos - dx * sin) / across) ** 2 < 1;
}
