/** What lies on the floor: the map, the walls, traffic and flow. */

/** @import {Camera} from "../camera.js" */
/** @import {MapPlacement, Pen, Point, Traffic} from "../types.js" */

import { bytesOf } from "../feed.js";
import { HEAT, TEXT, WALL } from "../palette.js";
import { arrow, stroke } from "./shapes.js";

const WALL_CELL = 0.1; // m
const ONE_WAY = 0.4; // above this, a flow gets an arrowhead
const QUIET = 0.05; // of the busiest traffic; below it, no flow is drawn
const CLOSEST_ARROWS = 15; // pixels

/** @param {Pen} pen @param {Camera} camera @param {ImageBitmap} image @param {MapPlacement} map */
export function drawMap(pen, camera, image, { resolution, origin }) {
  const pixel = resolution * camera.scale;
  const [left, bottom] = camera.toScreen(...origin);
  const [width, height] = [image.width * pixel, image.height * pixel];
  pen.globalAlpha = 0.7;
  pen.imageSmoothingEnabled = pixel < 2;
  pen.imageSmoothingQuality = "high";
  pen.drawImage(image, left, bottom - height, width, height);
}

/** @param {Traffic} traffic @returns {Point[]} */
export function wallsOf(traffic) {
  const walls = new Float64Array(bytesOf(traffic.walls));
  return Array.from({ length: walls.length / 2 }, (_, n) => [walls[2 * n], walls[2 * n + 1]]);
}

/** @param {Pen} pen @param {Camera} camera @param {Traffic} traffic */
export function drawWalls(pen, camera, traffic) {
  const size = Math.max(WALL_CELL * camera.scale, 1.5);
  pen.beginPath();
  for (const [x, y] of wallsOf(traffic)) {
    const [left, top] = camera.toScreen(x, y);
    if (camera.sees(x, y, WALL_CELL)) pen.rect(left - size / 2, top - size / 2, size, size);
  }
  pen.globalAlpha = 0.6;
  pen.fillStyle = WALL;
  pen.fill();
}

/** Ground that was never watched stays clear. @param {Pen} pen @param {Camera} camera @param {Traffic} traffic */
export function drawTraffic(pen, camera, { x, y, resolution, columns, busy, people_per_hour }) {
  const rates = new Float32Array(bytesOf(people_per_hour));
  if (!rates.length) return;
  const cells = new ImageData(columns, rates.length / columns);
  rates.forEach((rate, cell) => {
    if (rate >= 0) cells.data.set([...heat(busy ? rate / busy : 0), 255], 4 * cell);
  });
  const image = new OffscreenCanvas(cells.width, cells.height);
  image.getContext("2d")?.putImageData(cells, 0, 0);
  const side = resolution * camera.scale;
  pen.save();
  pen.translate(...camera.toScreen(x, y));
  pen.scale(side, -side);
  pen.globalAlpha = 0.8;
  pen.imageSmoothingEnabled = false;
  pen.drawImage(image, -0.5, -0.5);
  pen.restore();
}

/** @param {Pen} pen @param {Camera} camera @param {Traffic} traffic */
export function drawFlow(pen, camera, traffic) {
  const { x, y, resolution, columns, busy } = traffic;
  const [rates, headings, oneWay] = [traffic.people_per_hour, traffic.heading, traffic.one_way].map(
    (grid) => new Float32Array(bytesOf(grid)),
  );
  const every = Math.ceil(CLOSEST_ARROWS / (resolution * camera.scale));
  const half = Math.min(0.36 * every * resolution * camera.scale, 16);
  rates.forEach((rate, cell) => {
    const [column, row] = [cell % columns, Math.floor(cell / columns)];
    if (column % every || row % every || !(rate > QUIET * busy)) return;
    const [left, top] = camera.toScreen(x + column * resolution, y + row * resolution);
    const [dx, dy] = [half * Math.cos(headings[cell]), -half * Math.sin(headings[cell])];
    pen.beginPath();
    arrow(
      pen,
      [left - dx, top - dy],
      [left + dx, top + dy],
      oneWay[cell] > ONE_WAY ? half / 1.5 : 0,
    );
    stroke(pen, TEXT, 1.2, 0.35 + 0.55 * Math.min(rate / busy, 1));
  });
}

/** @param {number} share of the busiest traffic */
function heat(share) {
  const place = Math.min(share, 0.999) * (HEAT.length - 1);
  const [low, high] = HEAT.slice(Math.floor(place));
  return low.map((value, channel) => value + (high[channel] - value) * (place % 1));
}
