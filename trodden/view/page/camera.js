/** @import {Point} from "./types.js" */

const LEAST_SCALE = 0.5;
const GREATEST_SCALE = 600;
const SMALLEST_FIT = 11; // m
const MARGIN = 0.92; // the share of the picture that a fit fills
const BUTTONS = 60; // pixels along the bottom, which a fit leaves free

/**
 * Turns metres into CSS pixels. Layers project each point themselves, because a canvas's own
 * transform has too few digits for a map whose origin is far away.
 */
export class Camera {
  x = 0;
  y = 0;
  scale = 40; // pixels to the metre
  width = 1;
  height = 1;

  /** @param {Partial<Camera>} [fields] */
  constructor(fields) {
    Object.assign(this, fields);
  }

  /** @param {number} x @param {number} y @returns {Point} */
  toScreen(x, y) {
    return [
      this.width / 2 + (x - this.x) * this.scale,
      this.height / 2 - (y - this.y) * this.scale,
    ];
  }

  /** @param {number} left @param {number} top @returns {Point} */
  toFloor(left, top) {
    const { x, y, width, height, scale } = this;
    return [x + (left - width / 2) / scale, y - (top - height / 2) / scale];
  }

  /** @param {number} x @param {number} y @param {number} margin in metres */
  sees(x, y, margin) {
    return (
      Math.abs(x - this.x) < this.width / 2 / this.scale + margin &&
      Math.abs(y - this.y) < this.height / 2 / this.scale + margin
    );
  }

  /** @param {number} right @param {number} down */
  pan(right, down) {
    this.x -= right / this.scale;
    this.y += down / this.scale;
  }

  /** @param {number} factor @param {Point} [about] the pixel that stays put */
  zoom(factor, about = [this.width / 2, this.height / 2]) {
    const place = this.toFloor(...about);
    this.scale = Math.min(Math.max(this.scale * factor, LEAST_SCALE), GREATEST_SCALE);
    const [left, top] = this.toScreen(...place);
    this.pan(about[0] - left, about[1] - top);
  }

  /** @param {Point[]} points */
  fit(points) {
    const [[left, bottom], [right, top]] = cornersOf(points);
    const across = this.width / Math.max(right - left, SMALLEST_FIT);
    const up = (this.height - BUTTONS) / Math.max(top - bottom, SMALLEST_FIT);
    this.zoom((MARGIN * Math.min(across, up)) / this.scale);
    this.x = (left + right) / 2;
    this.y = (bottom + top - BUTTONS / this.scale) / 2;
  }
}

/** The least x and y, and the greatest. @param {Point[]} points @returns {Point[]} */
export function cornersOf(points) {
  return [Math.min, Math.max].map((pick) =>
    points.reduce((corner, [x, y]) => [pick(corner[0], x), pick(corner[1], y)]),
  );
}
