/** The scene's canvas, and the ways to move about in it and ask about it. */

/** @import {Point} from "./types.js" */
/** @import {World} from "./world.js" */

import { Camera, cornersOf } from "./camera.js";
import { element, find, freshPen, setPressed, setText } from "./dom.js";
import { outlineOf } from "./draw/forecasts.js";
import { wallsOf } from "./draw/ground.js";
import { STATE_COLUMNS } from "./draw/hmm.js";
import { returnsOf } from "./draw/robot.js";
import { Floor } from "./floor.js";
import { distance, watchGestures } from "./gestures.js";
import { bind, onKeys } from "./keys.js";
import { drawScene, forecastsOf } from "./scene.js";

const ZOOM_STEP = 1.4;
const PAN_STEP = 40; // pixels
/** @type {Record<string, Point>} which way each key moves the picture */
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const REACH = 24; // pixels within which a tap picks a person
const DRIVING = 1; // m from its start, beyond which a robot is followed unasked
const EASING = 250; // ms
const STRAYS = 0.03; // the share of returns, the farthest, that a fit leaves out

export class Stage {
  #canvas = find("scene", HTMLCanvasElement);
  /** @type {Record<string, boolean>} */
  #layers = {};
  #isAsking = false;
  #isFollowing = false;
  #isSeeking = false; // it keeps the chosen person in the middle
  #isSteered = false; // the user has moved the camera, so it no longer moves by itself
  /** @type {Point[] | null} the corners of what it holds meanwhile */
  #fitted = null;
  /** @type {Point | null} */
  #start = null;
  /** @type {string | null} the name of the floor that it has been looking at */
  #floorName = null;

  /** @param {Camera} camera @param {World} world @param {() => void} changed */
  constructor(camera, world, changed) {
    this.camera = camera;
    this.world = world;
    this.changed = changed;
    this.floor = new Floor(camera, changed);

    /** @template {unknown[]} A @param {(...values: A) => void} move */
    const steer =
      (move) =>
      (/** @type {A} */ ...values) => {
        this.#isSteered = true;
        move(...values);
        changed();
      };
    const pan = steer((/** @type {number} */ right, /** @type {number} */ down) => {
      this.#isFollowing = this.#isSeeking = false;
      camera.pan(right, down);
    });
    watchGestures(this.#canvas, {
      pan,
      zoom: steer((factor, about) => {
        camera.zoom(factor, this.#isFollowing || this.#isSeeking ? undefined : about);
      }),
      tap: steer((pixel) => this.#pick(pixel)),
      stroke: steer((pixels) => world.ask(pixels.map((pixel) => camera.toFloor(...pixel)))),
      isAsking: () => this.#isAsking,
    });
    bind(
      "zoom-in",
      ["+", "="],
      steer(() => camera.zoom(ZOOM_STEP)),
    );
    bind(
      "zoom-out",
      ["-"],
      steer(() => camera.zoom(1 / ZOOM_STEP)),
    );
    bind(
      "follow",
      ["f"],
      steer(() => ([this.#isFollowing, this.#isSeeking] = [!this.#isFollowing, false])),
    );
    bind(
      "fit",
      ["0"],
      steer(() => this.#fitAll()),
    );
    bind("ask", ["a"], () => this.#setAsking(!this.#isAsking));
    for (const [key, [right, down]] of Object.entries(ARROWS)) {
      const move = () => pan(PAN_STEP * right, PAN_STEP * down);
      const outranksReplay = (/** @type {KeyboardEvent} */ { shiftKey }) =>
        shiftKey || this.#isAsking || down !== 0 || world.status?.mode !== "replay";
      onKeys([key], move, outranksReplay);
    }
    const mark = steer(() => world.ask([...world.walk, [camera.x, camera.y]]));
    onKeys(["Enter"], mark, () => this.#isAsking);
    onKeys(
      ["Backspace"],
      () => this.#setAsking(true),
      () => this.#isAsking,
    );
    onKeys(["Escape"], () => {
      if (!this.#isAsking && !world.walk.length) world.chosen = null;
      this.#setAsking(false);
    });
    new ResizeObserver(() => {
      camera.width = this.#canvas.clientWidth;
      camera.height = this.#canvas.clientHeight;
      if (this.#fitted && !this.#isSteered) camera.fit(this.#fitted);
      changed();
    }).observe(this.#canvas);
  }

  /** Picks someone and brings them into view, or lets go of them. @param {number} id */
  seek(id) {
    this.#isSeeking = this.world.chosen !== id;
    this.world.chosen = this.#isSeeking ? id : null;
    [this.#isSteered, this.#isFollowing] = [true, false];
    this.changed();
  }

  /** @param {boolean} isAsking */
  #setAsking(isAsking) {
    this.#isAsking = isAsking;
    this.world.ask([]);
    if (isAsking) this.#canvas.focus(); // or Enter would press the button again
    this.changed();
  }

  /** @param {number} elapsed ms since the last tick */
  tick(elapsed) {
    const { camera } = this;
    if (this.#floorName !== this.world.floor) {
      this.#floorName = this.world.floor;
      this.#fitted = this.#start = null;
    }
    const goal = this.#goal();
    const zoom = goal.scale / camera.scale;
    const way = distance([goal.x, goal.y], [camera.x, camera.y]) * camera.scale;
    if (way < 0.5 && Math.abs(zoom - 1) < 0.002) return;
    const share = 1 - Math.exp(-elapsed / EASING);
    camera.x += share * (goal.x - camera.x);
    camera.y += share * (goal.y - camera.y);
    camera.scale *= zoom ** share;
    this.changed();
  }

  /** Until the user steers, it follows a robot that drives, or widens to hold everyone's way. */
  #goal() {
    const { frame, chosen } = this.world;
    const goal = new Camera(this.camera);
    const sought = this.#isSeeking && frame?.people.find(({ id }) => id === chosen);
    if (sought) return Object.assign(goal, { x: sought.x, y: sought.y });
    if (!frame?.robot) return goal;
    const [x, y] = frame.robot;
    this.#start ??= [x, y];
    this.#isFollowing ||= !this.#isSteered && distance(this.#start, [x, y]) > DRIVING;
    if (this.#isFollowing) return Object.assign(goal, { x, y });
    if (this.#fitted && !this.#isSteered) {
      const places = frame.people.flatMap(({ x, y, future }) => [
        /** @type {Point} */ ([x, y]),
        ...future,
      ]);
      this.#fitted = cornersOf([...this.#fitted, ...places]);
      goal.fit(this.#fitted);
    }
    return goal;
  }

  /** @param {Record<string, boolean>} layers */
  show(layers) {
    const { status, map, hmm, traffic, place, answer, outage } = this.world;
    if (!status) return;
    this.#layers = layers;
    if (!this.#fitted && !this.#isSteered) this.#fitFirst();
    const strength = status.mode === "model" && !answer ? 0.9 : 0.45;
    this.floor.show({ layers, strength, map, hmm, traffic, place });
    drawScene(freshPen(this.#canvas), this.camera, this.world, layers);

    setPressed(element("follow"), this.#isFollowing);
    setPressed(element("ask"), this.#isAsking);
    this.#canvas.classList.toggle("asking", this.#isAsking);
    element("stage").classList.toggle("outage", outage !== null);
    const hint = this.#hint();
    setText(element("hint"), hint);
    element("hint").hidden = !hint;
  }

  #hint() {
    const { answer, walk, hmm, status, excuse } = this.world;
    if (excuse) return excuse;
    if (answer && !answer.known) return "Nothing has been learnt here, so this only extrapolates.";
    if (this.#isAsking && walk.length < 2) {
      return this.#canvas.matches(":focus-visible")
        ? "Drag a walk, or aim with the arrows and mark it with Enter."
        : "Drag along the floor, as someone would walk.";
    }
    return status?.mode === "model" && hmm?.states.length === 0
      ? "The model has no routes yet."
      : "";
  }

  /** @param {Point} pixel */
  #pick(pixel) {
    const { camera, world } = this;
    /** @param {{x: number, y: number}} person */
    const gap = ({ x, y }) => distance(camera.toScreen(x, y), pixel);
    const near = world.frame?.people.filter((person) => gap(person) < REACH) ?? [];
    this.#isSeeking = false;
    world.chosen = near.sort((a, b) => gap(a) - gap(b))[0]?.id ?? null;
    world.ask([]);
  }

  /** To the first scan or, where none is to be had, to the model. */
  #fitFirst() {
    const { status, hmm, traffic } = this.world;
    const points = status?.mode === "model" && hmm && traffic ? this.#learnt() : this.#inView();
    if (!points.length) return;
    this.#fitted = cornersOf(points);
    this.camera.fit(points);
  }

  #fitAll() {
    const { frame, walk } = this.world;
    const points = [this.#inView(), this.#learnt(), this.#ways(), frame?.path ?? [], walk].flat();
    this.#isFollowing = this.#isSeeking = false;
    if (points.length) this.camera.fit(points);
  }

  /** Where people are, have been, and are forecast to go. @returns {Point[]} */
  #ways() {
    const people = this.world.frame?.people ?? [];
    /** @type {Point[]} */
    const points = [];
    for (const { x, y, trail, future } of people) points.push([x, y], ...trail, ...future);
    for (const [{ path, routes, region }] of forecastsOf(this.world, people)) {
      if (this.#layers.routes) points.push(...path, ...routes.flatMap((route) => route.path));
      if (this.#layers.regions) points.push(...region.flatMap((each) => outlineOf(each)));
    }
    return points;
  }

  /** @returns {Point[]} */
  #inView() {
    return (this.world.frame?.scans ?? []).flatMap((scan) => {
      /** @type {Point} */
      const scanner = [scan.pose[0], scan.pose[1]];
      const ends = returnsOf(scan).filter((end) => end !== null);
      ends.sort((a, b) => distance(a, scanner) - distance(b, scanner));
      return [scanner, ...ends.slice(0, Math.ceil((1 - STRAYS) * ends.length))];
    });
  }

  #learnt() {
    const { map, hmm, traffic } = this.world;
    const points = traffic ? wallsOf(traffic) : [];
    if (this.#layers.walls) points.push(...(map?.known ?? []));
    const states = hmm?.states ?? [];
    for (let n = 0; n < states.length; n += STATE_COLUMNS) points.push([states[n], states[n + 1]]);
    return points;
  }
}
