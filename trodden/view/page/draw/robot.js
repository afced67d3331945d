/** The robot, where it has been, and what its scanners see. */

/** @import {Camera} from "../camera.js" */
/** @import {Frame, Pen, Point, Scan} from "../types.js" */

import { bytesOf } from "../feed.js";
import { FAULT, FLOOR, SCAN, TEXT } from "../palette.js";
import { fill, stroke, trace } from "./shapes.js";

const WIDEST_DROPOUT = 0.05; // rad without an echo, which the returns on either side bridge
const OVERREACH = 1.2;

/** Where each beam ended, or null if it had no echo. @param {Scan} scan @returns {(Point | null)[]} */
export function returnsOf({ pose: [x, y, heading], angle_min, angle_step, ranges }) {
  return Array.from(new Float32Array(bytesOf(ranges)), (range, beam) => {
    const angle = heading + angle_min + beam * angle_step;
    return Number.isFinite(range)
      ? [x + range * Math.cos(angle), y + range * Math.sin(angle)]
      : null;
  });
}

/**
 * A beam with no echo fades out at the farthest return. One with a fault sees nothing.
 * @param {Pen} pen @param {Camera} camera @param {Scan} scan
 */
export function drawFloorInView(pen, camera, { pose, angle_min, angle_step, ranges }) {
  const beams = new Float32Array(bytesOf(ranges));
  const reach = OVERREACH * Math.max(1, ...beams.filter(Number.isFinite));
  const [left, top] = camera.toScreen(pose[0], pose[1]);
  const bridged = Math.ceil(WIDEST_DROPOUT / Math.abs(angle_step));
  let lastEcho = -Infinity;
  pen.beginPath();
  pen.moveTo(left, top);
  beams.forEach((range, beam) => {
    if (Number.isFinite(range)) lastEcho = beam;
    else if (beams.subarray(beam, Math.max(lastEcho + bridged, 0)).some(Number.isFinite)) return;
    const pixels = camera.scale * Math.min(range || 0, reach);
    const angle = pose[2] + angle_min + beam * angle_step;
    pen.lineTo(left + pixels * Math.cos(angle), top - pixels * Math.sin(angle));
  });
  const glow = pen.createRadialGradient(left, top, 0, left, top, reach * camera.scale);
  glow.addColorStop(0, SCAN);
  glow.addColorStop(0.75, `${SCAN}70`);
  glow.addColorStop(1, `${SCAN}00`);
  fill(pen, glow, 0.1);
}

/** @param {Pen} pen @param {Camera} camera @param {Scan} scan */
export function drawReturns(pen, camera, scan) {
  const size = Math.min(Math.max(0.04 * camera.scale, 1.8), 4);
  pen.globalAlpha = 1;
  pen.fillStyle = scan.tracked ? SCAN : FAULT;
  for (const end of returnsOf(scan)) {
    if (!end) continue;
    const [left, top] = camera.toScreen(...end);
    pen.fillRect(left - size / 2, top - size / 2, size, size);
  }
}

/** @param {Pen} pen @param {Camera} camera @param {Frame} frame */
export function drawRobot(pen, camera, { robot, path }) {
  if (!robot) return;
  const [x, y, heading] = robot;
  trace(pen, camera, [...path, [x, y]]);
  stroke(pen, TEXT, 1.5, 0.35);
  const size = Math.min(Math.max(0.25 * camera.scale, 10), 18);
  pen.save();
  pen.translate(...camera.toScreen(x, y));
  pen.rotate(-heading);
  pen.beginPath();
  pen.lineTo(size, 0);
  pen.lineTo(-0.7 * size, 0.7 * size);
  pen.lineTo(-0.3 * size, 0);
  pen.lineTo(-0.7 * size, -0.7 * size);
  pen.closePath();
  stroke(pen, FLOOR, 4);
  fill(pen, TEXT);
  pen.restore();
}
