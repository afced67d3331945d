/** Draws everything that moves, from the bottom up. */

/** @import {Camera} from "./camera.js" */
/** @import {Look} from "./draw/forecasts.js" */
/** @import {Forecast, Pen, Person, Point} from "./types.js" */
/** @import {World} from "./world.js" */

import { drawChances, drawRegion, drawRoutes } from "./draw/forecasts.js";
import { drawGrid } from "./draw/grid.js";
import { drawFuture, drawNames, drawPerson, drawTrail } from "./draw/people.js";
import { drawFloorInView, drawReturns, drawRobot } from "./draw/robot.js";
import { circle, fill, stroke, trace } from "./draw/shapes.js";
import { ACCENT, personColour } from "./palette.js";

const FEW = 7; // people, up to whom every forecast is drawn in full
const CROWD = 30; // people, past whom lines are thin and solid: clearer, and far quicker to draw
const OVERTAKING = 1.5; // s by which a forecast may be newer than the frame

/** @param {Pen} pen @param {Camera} camera @param {World} world @param {Record<string, boolean>} layers */
export function drawScene(pen, camera, world, layers) {
  const { frame, chosen } = world;
  drawGrid(pen, camera);
  if (!frame) return;
  const people = frame.people.filter(({ x, y }) => camera.sees(x, y, 10));
  const forecasts = forecastsOf(world, people);
  /** @param {string} layer @param {typeof drawRegion} draw */
  const eachForecast = (layer, draw, least = 0) => {
    for (const [forecast, look] of layers[layer] ? forecasts : []) {
      if (look.weight >= least) draw(pen, camera, forecast, look);
    }
  };

  /** @param {string} layer @param {typeof drawPerson} draw */
  const eachPerson = (layer, draw) => {
    for (const person of layers[layer] ? people : []) {
      draw(pen, camera, person, people.length > CROWD && person.id !== chosen);
    }
  };

  if (layers.scans) for (const scan of frame.scans) drawFloorInView(pen, camera, scan);
  eachForecast("regions", drawRegion);
  eachPerson("people", drawTrail);
  if (layers.robot) drawRobot(pen, camera, frame);
  eachForecast("routes", drawRoutes);
  eachPerson("truth", drawFuture);
  eachPerson("people", drawPerson);
  if (layers.scans) for (const scan of frame.scans) drawReturns(pen, camera, scan);
  drawWalk(pen, camera, world);
  /** @type {Point[]} */
  const taken = [];
  eachForecast("routes", (...given) => drawChances(...given, taken), 1);
  if (layers.people) drawNames(pen, camera, people, chosen);
}

/** @param {World} world @param {Person[]} people @returns {[Forecast, Look][]} */
function forecastsOf({ frame, forecasts, outage, chosen, walk, answer }, people) {
  /** @type {[Forecast, Look][]} */
  const found = [];
  const age = frame && forecasts && !outage ? frame.at - forecasts.at : Infinity;
  if (forecasts && -OVERTAKING < age && age < forecasts.horizon) {
    const byId = new Map(people.map((person) => [person.id, person]));
    const hasFocus = answer || (chosen !== null && byId.has(chosen));
    const usual = Math.min(Math.sqrt(FEW / people.length), hasFocus ? 0.3 : 1);
    const spent = Math.max(age, 0) / forecasts.horizon;
    for (const forecast of forecasts.people) {
      const person = byId.get(forecast.id ?? NaN);
      if (!person) continue;
      const [colour, weight] = [personColour(person.id), person.id === chosen ? 1 : usual];
      const isPlain = people.length > CROWD && person.id !== chosen;
      found.push([forecast, { colour, weight, isPlain, from: [person.x, person.y], spent }]);
    }
  }
  const from = walk.at(-1);
  if (answer && from)
    found.push([answer, { colour: ACCENT, weight: 1, isPlain: false, from, spent: 0 }]);
  return found;
}

/** @param {Pen} pen @param {Camera} camera @param {World} world */
function drawWalk(pen, camera, { walk }) {
  const end = walk.at(-1);
  if (!end) return;
  trace(pen, camera, walk);
  stroke(pen, ACCENT, 4, 0.45);
  circle(pen, camera.toScreen(...end), 6);
  fill(pen, ACCENT);
}
