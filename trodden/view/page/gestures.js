/** Mouse, wheel and touch on the scene. */

/** @import {Point} from "./types.js" */

const TAP = 5; // pixels within which a drag is a tap

/**
 * @param {HTMLElement} surface
 * @param {object} on
 * @param {(right: number, down: number) => void} on.pan
 * @param {(factor: number, about: Point) => void} on.zoom
 * @param {(pixel: Point) => void} on.tap
 * @param {(stroke: Point[]) => void} on.stroke gets all of it so far, while asking
 * @param {() => boolean} on.isAsking
 */
export function watchGestures(surface, on) {
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  /** @type {Point[] | null} */
  let stroke = null;
  let travelled = 0;

  surface.addEventListener("pointerdown", (event) => {
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pixelOf(event));
    const isAlone = pointers.size === 1;
    const asks = isAlone && event.button === 0 && on.isAsking() !== event.shiftKey;
    stroke = asks ? [pixelOf(event)] : null;
    travelled = isAlone ? 0 : Infinity;
  });

  surface.addEventListener("pointermove", (event) => {
    const from = pointers.get(event.pointerId);
    if (!from) return;
    const to = pixelOf(event);
    const other = [...pointers.values()].find((pixel) => pixel !== from);
    pointers.set(event.pointerId, to);
    travelled += distance(from, to);
    stroke?.push(to);
    if (travelled < TAP) return;
    if (stroke) on.stroke(stroke);
    else on.pan((to[0] - from[0]) / pointers.size, (to[1] - from[1]) / pointers.size);
    if (other) {
      const factor = (distance(to, other) + 1) / (distance(from, other) + 1);
      on.zoom(factor, [(to[0] + other[0]) / 2, (to[1] + other[1]) / 2]);
    }
  });

  surface.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && travelled < TAP) on.tap(pixelOf(event));
  });
  surface.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

  surface.addEventListener("wheel", (event) => {
    event.preventDefault();
    const rate = event.ctrlKey ? 0.01 : 0.0015; // a pinch on a touchpad comes with Ctrl
    on.zoom(Math.exp(-event.deltaY * rate), pixelOf(event));
  });
}

/** @param {Point} a @param {Point} b */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** @param {MouseEvent} event @returns {Point} */
const pixelOf = (event) => [event.offsetX, event.offsetY];
