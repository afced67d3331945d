/** The canvas's colours. The legend has the same ones, in style.css. */

export const FLOOR = "#0b1016";
export const RAISED = "#1b2531";
export const TEXT = "#e3eaf3";
export const MUTED = "#8c9bae";
export const ACCENT = "#5ee0c4";
export const BUSY = "#3aa593";
export const FAULT = "#ff7b72";
export const SCAN = "#7fdcff";
export const WALL = "#5f6f85";
export const FONT = "Inter, system-ui, sans-serif";

/** From nobody to the busiest, as red, green and blue. */
const HEAT = [
  [22, 30, 45],
  [51, 40, 110],
  [138, 47, 124],
  [217, 85, 91],
  [249, 176, 106],
];

/** As red, green and blue. @param {number} share of the busiest traffic */
export function heat(share) {
  const place = Math.min(share, 0.999) * (HEAT.length - 1);
  const [low, high] = HEAT.slice(Math.floor(place));
  return low.map((value, channel) => value + (high[channel] - value) * (place % 1));
}

const PEOPLE = ["#f590e0", "#ffb454", "#ff7d96", "#a3e86b", "#bba1ff", "#ffe36e", "#ff9166"];

/** Neighbouring ids differ, so that a change of id shows. @param {number} id */
export const personColour = (id) => PEOPLE[id % PEOPLE.length];

/** All are equally bright, so that no direction stands out. @param {number} degrees */
export const headingColour = (degrees) => `oklch(0.74 0.13 ${35 + degrees})`;
