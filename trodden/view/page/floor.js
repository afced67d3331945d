/** The picture under the scene. It is painted seldom, and slides and scales with the camera. */

/** @import {FloorMap, Hmm, Place, Traffic} from "./types.js" */

import { Camera } from "./camera.js";
import { find } from "./dom.js";

const OVERSIZE = 1.4; // so that a pan does not uncover its edge at once
const REST = 120; // ms between paintings

/**
 * @typedef {object} Content
 * @property {Record<string, boolean>} layers
 * @property {number} strength of the HMM's colours, which are fainter under people
 * @property {FloorMap | null} map
 * @property {Hmm | null} hmm
 * @property {Traffic | null} traffic
 * @property {Place | null} place
 *
 * @typedef {Content & {view: Camera, ratio: number}} Order
 */

export class Floor {
  #canvas = find("floor", HTMLCanvasElement);
  #painter = new Worker(new URL("floor-painter.js", import.meta.url), { type: "module" });
  #shown = new Camera();
  /** @type {Order | null} */
  #ordered = null;
  #isBusy = false;

  /** @param {Camera} camera @param {() => void} onReady called when it could paint again */
  constructor(camera, onReady) {
    this.camera = camera;
    this.#painter.onmessage = ({ data: { image, view } }) => {
      this.#shown = new Camera(view);
      Object.assign(this.#canvas, { width: image.width, height: image.height });
      Object.assign(this.#canvas.style, { width: `${view.width}px`, height: `${view.height}px` });
      this.#canvas.getContext("bitmaprenderer")?.transferFromImageBitmap(image);
      this.#place();
      setTimeout(() => {
        this.#isBusy = false;
        onReady();
      }, REST);
    };
  }

  /** @param {Content} content */
  show(content) {
    this.#place();
    const view = new Camera(this.camera);
    view.width = Math.ceil(view.width * OVERSIZE);
    view.height = Math.ceil(view.height * OVERSIZE);
    const order = { ...content, view, ratio: Math.min(devicePixelRatio, 2) };
    if (this.#isBusy || (this.#ordered && serves(this.#ordered, order))) return;
    this.#isBusy = true;
    this.#ordered = order;
    this.#painter.postMessage(order);
  }

  #place() {
    const [left, top] = this.camera.toScreen(...this.#shown.toFloor(0, 0));
    const scale = this.camera.scale / this.#shown.scale;
    this.#canvas.style.transform = `translate(${left}px, ${top}px) scale(${scale})`;
  }
}

/** @param {Order} old @param {Order} wanted */
function serves(old, wanted) {
  const [a, b] = [old.view, wanted.view];
  const slack = (1 - 1 / OVERSIZE) / 3 / a.scale;
  return (
    old.layers === wanted.layers &&
    old.strength === wanted.strength &&
    old.hmm === wanted.hmm &&
    old.traffic === wanted.traffic &&
    old.place === wanted.place &&
    old.map?.floor === wanted.map?.floor &&
    a.scale === b.scale &&
    a.width === b.width &&
    a.height === b.height &&
    Math.abs(a.x - b.x) < slack * a.width &&
    Math.abs(a.y - b.y) < slack * a.height
  );
}
