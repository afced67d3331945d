/** What lies on the floor: the map, the walls, traffic and flow. */

/** @import {Camera} from "../camera.js" */
/** @import {MapPlacement, Pen, Point, Traffic} from "../types.js" */

import { bytesOf } from "../feed.js";
import { heat, TEXT, WALL } from "../palette.js";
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

/**
 * Ground that was never watched stays clear, and ground that was only watched at other times is hatched.
 * @param {Pen} pen @param {Camera} camera @param {Traffic} traffic
 */
export function drawTraffic(pen, camera, traffic) {
  const { x, y, resolution, columns, busy } = traffic;
  const [rates, seconds] = gridsOf(traffic.people_per_hour, traffic.watched_s);
  if (!rates.length) return;
  const cells = new ImageData(columns, rates.length / columns);
  const half = resolution / 2;
  pen.beginPath();
  rates.forEach((rate, cell) => {
    if (!(rate >= 0)) return;
    const centre = centreOf(traffic, cell);
    if (seconds[cell] > 0) cells.data.set([...heat(busy ? rate / busy : 0), 255], 4 * cell);
    else if (camera.sees(...centre, half)) {
      pen.moveTo(...camera.toScreen(centre[0] - half, centre[1] - half));
      pen.lineTo(...camera.toScreen(centre[0] + half, centre[1] + half));
    }
  });
  stroke(pen, WALL, 1, 0.6);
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
  const { resolution, columns, busy, people_per_hour, heading, one_way, watched_s } = traffic;
  const [rates, headings, oneWay, seconds] = gridsOf(people_per_hour, heading, one_way, watched_s);
  const every = Math.ceil(CLOSEST_ARROWS / (resolution * camera.scale));
  const half = Math.min(0.36 * every * resolution * camera.scale, 16);
  rates.forEach((rate, cell) => {
    const [column, row] = [cell % columns, Math.floor(cell / columns)];
    if (column % every || row % every || !(rate > QUIET * busy && seconds[cell] > 0)) return;
    const [left, top] = camera.toScreen(...centreOf(traffic, cell));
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

/** @param {string[]} packed */
const gridsOf = (...packed) => packed.map((grid) => new Float32Array(bytesOf(grid)));

/** @param {Traffic} traffic @param {number} cell @returns {Point} */
function centreOf({ x, y, resolution, columns }, cell) {
  return [x + (cell % columns) * resolution, y + Math.floor(cell / columns) * resolution];
}
