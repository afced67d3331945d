/** States and transitions: coloured by heading, and brighter the more they are used. */

/** @import {Camera} from "../camera.js" */
/** @import {Hmm, Pen, Point} from "../types.js" */

import { headingColour } from "../palette.js";
import { arrow } from "./shapes.js";

export const STATE_COLUMNS = 7;
export const TRANSITION_COLUMNS = 4;
const SPARSE = 400; // states or transitions, up to which none is dimmed for being one of many
const FAINTEST = 0.015; // alpha

/** @param {Pen} pen @param {Camera} camera @param {Hmm} hmm @param {number} strength */
export function drawStates(pen, camera, { states }, strength) {
  const use = useOf(states, STATE_COLUMNS);
  const overlap = Math.max(states.length / STATE_COLUMNS / SPARSE, 1) ** 0.3;
  pen.lineWidth = 1;
  for (let row = 0; row < states.length; row += STATE_COLUMNS) {
    const [x, y, heading, along, across, tilt, count] = states.subarray(row, row + STATE_COLUMNS);
    if (!camera.sees(x, y, along)) continue;
    const { scale } = camera;
    pen.beginPath();
    pen.ellipse(...camera.toScreen(x, y), along * scale, across * scale, -tilt, 0, 2 * Math.PI);
    pen.fillStyle = pen.strokeStyle = colourOf(heading);
    pen.globalAlpha = (0.14 * strength * use(count)) / overlap;
    pen.fill();
    pen.globalAlpha *= 2.5;
    pen.stroke();
  }
}

/** @param {Pen} pen @param {Camera} camera @param {Hmm} hmm @param {number} strength */
export function drawTransitions(pen, camera, { states, transitions }, strength) {
  const use = useOf(transitions, TRANSITION_COLUMNS);
  const width = Math.min(Math.max(0.05 * camera.scale, 1), 2.5);
  /** @param {number} row @returns {Point} */
  const placeOf = (row) => [states[row * STATE_COLUMNS], states[row * STATE_COLUMNS + 1]];
  for (let row = 0; row < transitions.length; row += TRANSITION_COLUMNS) {
    const [source, target, probability, count] = transitions.subarray(row, row + 4);
    const [from, to, alpha] = [placeOf(source), placeOf(target), strength * use(count)];
    if (source === target || alpha < FAINTEST || !camera.sees(...from, 5)) continue;
    pen.beginPath();
    arrow(pen, camera.toScreen(...from), camera.toScreen(...to), camera.scale > 18 ? 3 * width : 0);
    pen.strokeStyle = colourOf(Math.atan2(to[1] - from[1], to[0] - from[0]));
    pen.lineWidth = width * (0.6 + 0.6 * probability);
    pen.globalAlpha = alpha;
    pen.stroke();
  }
}

/** Few distinct colours, since each must be parsed. @param {number} heading */
const colourOf = (heading) => headingColour(10 * Math.round((18 * heading) / Math.PI));

/**
 * Turns a count, the last column, into a share of full brightness. The more rows there are, the
 * more the little used ones fade, so that a large model shows its main routes.
 *
 * @param {Float64Array} table @param {number} columns
 * @returns {(count: number) => number}
 */
function useOf(table, columns) {
  const counts = table.filter((_, index) => index % columns === columns - 1).sort();
  const high = counts[Math.floor(0.96 * counts.length)];
  const contrast = Math.min(0.4 + 0.35 * Math.log10(Math.max(counts.length / SPARSE, 1)), 1);
  return (count) => Math.min(count / high, 1) ** contrast;
}
