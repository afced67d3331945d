/** The scene's canvas, and the ways to move about in it and ask about it. */

/** @import {Point} from "./types.js" */
/** @import {World} from "./world.js" */

import { Camera, cornersOf } from "./camera.js";
import { bind, element, find, freshPen, setPressed, setText } from "./dom.js";
import { wallsOf } from "./draw/ground.js";
import { STATE_COLUMNS } from "./draw/hmm.js";
import { returnsOf } from "./draw/robot.js";
import { Floor } from "./floor.js";
import { distance, watchGestures } from "./gestures.js";
import { drawScene } from "./scene.js";

const ZOOM_STEP = 1.4;
const REACH = 24; // pixels within which a tap picks a person
const DRIVING = 1; // m from its start, beyond which a robot is followed unasked
const EASING = 250; // ms
const STRAYS = 0.03; // the share of returns, the farthest, that a fit leaves out

export class Stage {
  #canvas = find("scene", HTMLCanvasElement);
  #isAsking = false;
  #isFollowing = false;
  #isSteered = false; // the user has moved the camera, so it no longer moves by itself
  /** @type {Point[] | null} the corners of what it holds meanwhile */
  #fitted = null;
  /** @type {Point | null} */
  #start = null;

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
    watchGestures(this.#canvas, {
      pan: steer((right, down) => {
        this.#isFollowing = false;
        camera.pan(right, down);
      }),
      zoom: steer((factor, about) => camera.zoom(factor, this.#isFollowing ? undefined : about)),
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
      steer(() => (this.#isFollowing = !this.#isFollowing)),
    );
    bind(
      "fit",
      ["0"],
      steer(() => this.#fitAll()),
    );
    bind("ask", ["a"], () => {
      this.#isAsking = !this.#isAsking;
      world.ask([]);
      changed();
    });
    new ResizeObserver(() => {
      camera.width = this.#canvas.clientWidth;
      camera.height = this.#canvas.clientHeight;
      if (this.#fitted && !this.#isSteered) camera.fit(this.#fitted);
      changed();
    }).observe(this.#canvas);
  }

  /** @param {number} elapsed ms since the last tick */
  tick(elapsed) {
    const { camera } = this;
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
    const { frame } = this.world;
    const goal = new Camera(this.camera);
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
    const { status, hmm, traffic, answer, outage } = this.world;
    if (!status) return;
    if (!this.#fitted && !this.#isSteered) this.#fitFirst();
    const strength = status.mode === "model" && !answer ? 0.9 : 0.45;
    this.floor.show({ layers, strength, map: status.map, hmm, traffic });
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
    if (this.#isAsking && !walk.length) return "Drag along the floor, as someone would walk.";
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
    const points = [...this.#inView(), ...this.#learnt(), ...(this.world.frame?.path ?? [])];
    this.#isFollowing = false;
    if (points.length) this.camera.fit(points);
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
    const { hmm, traffic } = this.world;
    const points = traffic ? wallsOf(traffic) : [];
    const states = hmm?.states ?? [];
    for (let n = 0; n < states.length; n += STATE_COLUMNS) points.push([states[n], states[n + 1]]);
    return points;
  }
}
