/** A worker that paints the model, which can have too many lines to draw between two frames. */

/** @import {Order} from "./floor.js" */

import { Camera } from "./camera.js";
import { drawFlow, drawMap, drawTraffic, drawWalls } from "./draw/ground.js";
import { drawStates, drawTransitions } from "./draw/hmm.js";
import { bytesOf } from "./feed.js";

/** @type {ImageBitmap | undefined} */
let mapImage;
/** @type {string | null} */
let mapFloor = null;

/** @param {MessageEvent<Order>} event */
self.onmessage = async ({ data: { view, ratio, layers, strength, map, hmm, traffic, place } }) => {
  const camera = new Camera(view);
  const canvas = new OffscreenCanvas(camera.width * ratio, camera.height * ratio);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(ratio, ratio);
  pen.lineCap = pen.lineJoin = "round";
  if (map && map.floor !== mapFloor) [mapFloor, mapImage] = [map.floor, undefined];
  if (map) mapImage ??= await loadMap().catch(() => undefined);
  if (layers.walls && map && mapImage) drawMap(pen, camera, mapImage, map);
  if (layers.traffic && traffic) drawTraffic(pen, camera, traffic);
  if (layers.walls && traffic && !map) drawWalls(pen, camera, traffic);
  if (layers.place && place) {
    drawMap(pen, camera, await createImageBitmap(new Blob([bytesOf(place.png)])), place);
  }
  if (layers.states && hmm) drawStates(pen, camera, hmm, strength);
  if (layers.transitions && hmm) drawTransitions(pen, camera, hmm, strength);
  if (layers.flow && traffic) drawFlow(pen, camera, traffic);
  const image = canvas.transferToImageBitmap();
  self.postMessage({ image, view }, { transfer: [image] });
};

async function loadMap() {
  const response = await fetch("../data/map.png");
  return createImageBitmap(await response.blob());
}
