/** A replay's clock, its buttons and its timeline. Each tab has its own. */

/** @import {Frame, Timeline} from "./types.js" */

import { counted, element, find, freshPen, setPressed, setText } from "./dom.js";
import { bind } from "./keys.js";
import { BUSY, FAULT, FLOOR, RAISED } from "./palette.js";

const LONGEST_TICK = 250; // ms; a tab that was hidden resumes where it stopped
const PROBLEM_BAND = 5; // pixels
const REMEMBERED = "replay"; // the key in the tab's storage

export class Player {
  #at = 0;
  #isPlaying = true;
  #steps = 0; // scans still to step by
  #stepping = 0; // the step that has been asked for
  /** @type {Timeline | null} */
  #timeline = null;
  #seek = find("seek", HTMLInputElement);
  #speed = find("speed", HTMLSelectElement);
  #marks = find("marks", HTMLCanvasElement);
  #isHeld = false;
  #presses = 0;
  #run = "";

  constructor() {
    bind("play", [" "], () => {
      const isOver = this.#timeline?.is_read && this.#at >= this.#timeline.end;
      if (isOver && !this.#isPlaying) this.#at = 0;
      this.#isPlaying = !this.#isPlaying;
    });
    bind("back", ["ArrowLeft"], () => this.#step(-1));
    bind("forward", ["ArrowRight"], () => this.#step(1));
    addEventListener("pagehide", () => {
      const state = [this.#run, this.#at, this.#isPlaying, this.#speed.value];
      if (this.#timeline) sessionStorage.setItem(REMEMBERED, JSON.stringify(state));
    });
    this.#seek.addEventListener("input", () => {
      this.#at = this.#seek.valueAsNumber;
      this.#steps = this.#stepping = 0;
    });
    this.#seek.addEventListener("pointerdown", () => (this.#isHeld = true));
    for (const release of ["pointerup", "pointercancel"]) {
      addEventListener(release, () => (this.#isHeld = false));
    }
    this.#seek.addEventListener("pointermove", (event) => this.#explain(event.offsetX));
    new ResizeObserver(() => this.#drawMarks()).observe(this.#marks);
  }

  /** Changes whenever another frame is wanted. */
  get moment() {
    return `${this.#at} ${this.#steps} ${this.#presses}`;
  }

  request() {
    this.#stepping = Math.sign(this.#steps);
    return { at: this.#at, step: this.#stepping };
  }

  /** @param {Frame | null} frame */
  hearFrame(frame) {
    if (!frame) return;
    if (this.#stepping) this.#at = frame.at;
    this.#steps -= this.#stepping;
    this.#stepping = 0;
    setText(element("stamp"), frame.t?.toFixed(3) ?? "");
  }

  /** @param {Timeline} timeline @param {string} run of the viewer */
  hearTimeline(timeline, run) {
    if (!this.#timeline) this.#resume(run);
    this.#timeline = timeline;
    this.#seek.max = String(timeline.length);
    this.#drawMarks();
  }

  /** @param {number} elapsed ms since the last tick */
  tick(elapsed) {
    if (!this.#timeline) return;
    const { end, length, is_read } = this.#timeline;
    if (this.#isPlaying && !this.#isHeld) {
      this.#at += (Number(this.#speed.value) * Math.min(elapsed, LONGEST_TICK)) / 1000;
    }
    this.#at = Math.min(this.#at, end);
    if (is_read && this.#at === end) this.#isPlaying = false;
    if (!this.#isHeld) this.#seek.valueAsNumber = this.#at;
    setPressed(element("play"), this.#isPlaying);
    setText(element("time"), `${clock(this.#at)} / ${is_read ? "" : "~"}${clock(length, 0)}`);
  }

  /** Goes on from before a reload, unless that showed another recording. @param {string} run */
  #resume(run) {
    const [earlier, ...state] = JSON.parse(sessionStorage.getItem(REMEMBERED) ?? "[]");
    if (earlier === run) [this.#at, this.#isPlaying, this.#speed.value] = state;
    this.#run = run;
  }

  /** @param {number} scans */
  #step(scans) {
    this.#isPlaying = false;
    this.#steps += scans;
    this.#presses++;
  }

  /** @param {number} left */
  #explain(left) {
    if (!this.#timeline) return;
    const { marks, length, width, failure } = this.#timeline;
    const at = (length * left) / this.#seek.clientWidth;
    const [, people = 0, problem] =
      marks.find(([start]) => start <= at && at < start + width) ?? [];
    const mark = `${clock(at)}: ${problem ?? counted(people, "person", "people")}`;
    this.#seek.title = failure && left >= this.#seek.clientWidth - PROBLEM_BAND ? failure : mark;
  }

  #drawMarks() {
    if (!this.#timeline) return;
    const { marks, end, length, width, failure } = this.#timeline;
    const { clientWidth, clientHeight: height } = this.#marks;
    const pen = freshPen(this.#marks);
    /** @param {number} at */
    const leftOf = (at) => Math.round((clientWidth * at) / (length || 1));
    const most = Math.max(2, ...marks.map(([, people]) => people));
    pen.fillStyle = FLOOR;
    pen.fillRect(0, 0, clientWidth, height);
    pen.fillStyle = RAISED;
    pen.fillRect(0, 0, leftOf(end), height);
    for (const [at, people, problem] of marks) {
      const [left, span] = [leftOf(at), Math.max(leftOf(at + width) - leftOf(at), 1)];
      pen.fillStyle = BUSY;
      pen.fillRect(left, height, span, (-(height - 2 * PROBLEM_BAND) * people) / most);
      pen.fillStyle = FAULT;
      if (problem) pen.fillRect(left, 0, span, PROBLEM_BAND);
    }
    pen.fillStyle = FAULT;
    if (failure) pen.fillRect(clientWidth - PROBLEM_BAND, 0, PROBLEM_BAND, height);
  }
}

/** @param {number} seconds @param {number} [decimals] */
function clock(seconds, decimals = 1) {
  const rounded = Number(seconds.toFixed(decimals));
  const rest = rounded % 60;
  return `${Math.floor(rounded / 60)}:${rest < 10 ? "0" : ""}${rest.toFixed(decimals)}`;
}
