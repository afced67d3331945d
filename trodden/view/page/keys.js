/** The keyboard's shortcuts. */

import { element } from "./dom.js";

/** @type {[keys: RegExp, controls: string][]} those that a focused control has its own use for */
const NATIVE = [
  [/^( |Enter)$/, "button, select, [type=checkbox]"],
  [/^Arrow/, "select, aside [type=range]"],
];

/** @type {{keys: string[], action: () => void, applies?: (event: KeyboardEvent) => boolean}[]} */
const shortcuts = [];
let isPointing = false;
let wasClicked = false; // the control that has the focus

addEventListener("pointerdown", () => (isPointing = wasClicked = true), true);
addEventListener("click", () => setTimeout(() => (isPointing = false)), true);
addEventListener("focusin", () => (wasClicked = isPointing));

// Only a control that the keyboard has reached keeps its keys. One that was clicked gives way.
addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  isPointing = false;
  if (ctrlKey || metaKey || altKey || !(target instanceof HTMLElement)) return;
  const isWanted = NATIVE.some(([keys, controls]) => keys.test(key) && target.matches(controls));
  const shortcut = shortcuts.find(
    ({ keys, applies }) => keys.includes(key) && (applies?.(event) ?? true),
  );
  if (!shortcut || (isWanted && !wasClicked)) return;
  event.preventDefault();
  shortcut.action();
});

/**
 * A shortcut that `applies` only at times outranks the others for its keys.
 * @param {string[]} keys @param {() => void} action @param {(event: KeyboardEvent) => boolean} [applies]
 */
export function onKeys(keys, action, applies) {
  shortcuts[applies ? "unshift" : "push"]({ keys, action, applies });
}

/** Runs `action` for a click on the button, or for one of its keys.
 * @param {string} id @param {string[]} keys @param {() => void} action
 */
export function bind(id, keys, action) {
  element(id).addEventListener("click", action);
  onKeys(keys, action);
}
