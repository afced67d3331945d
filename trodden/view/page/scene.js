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
import { ACCENT, FLOOR, personColour } from "./palette.js";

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
export function forecastsOf(world, people) {
  const { frame, outage, chosen, walk, answer } = world;
  /** @type {Map<number | null, [Forecast, Look]>} */
  const found = new Map();
  const byId = new Map(people.map((person) => [person.id, person]));
  const hasFocus = answer || (chosen !== null && byId.has(chosen));
  const usual = Math.min(Math.sqrt(FEW / people.length), hasFocus ? 0.3 : 1);
  for (const forecasts of [world.forecasts, chosen === null ? null : world.chosenForecast]) {
    const age = frame && forecasts && !outage ? frame.at - forecasts.at : Infinity;
    if (!forecasts || age <= -OVERTAKING || age >= forecasts.horizon) continue;
    const spent = Math.max(age, 0) / forecasts.horizon;
    for (const forecast of forecasts.people) {
      const person = byId.get(forecast.id ?? NaN);
      if (!person) continue;
      const isBold = person.id === chosen;
      const [colour, weight] = [personColour(person.id), isBold ? 1 : usual];
      const look = { colour, weight, isBold, isPlain: people.length > CROWD && !isBold, spent };
      found.set(person.id, [forecast, { ...look, from: [person.x, person.y] }]);
    }
  }
  const from = walk.at(-1);
  const asked = { colour: ACCENT, weight: 1, isBold: true, isPlain: false, spent: 0 };
  if (answer && from) found.set(null, [answer, { ...asked, from }]);
  return [...found.values()];
}

/** @param {Pen} pen @param {Camera} camera @param {World} world */
function drawWalk(pen, camera, { walk }) {
  const end = walk.at(-1);
  if (!end) return;
  trace(pen, camera, walk);
  stroke(pen, FLOOR, 7, 0.8);
  stroke(pen, ACCENT, 4, 0.6);
  circle(pen, camera.toScreen(...end), 6);
  fill(pen, ACCENT);
}
