/** The layers' switches, which are also the legend, the sliders, and the list of people. */

/** @import {Person} from "./types.js" */
/** @import {World} from "./world.js" */

import { counted, element, find, make, setPressed, setText } from "./dom.js";
import { STATE_COLUMNS, TRANSITION_COLUMNS } from "./draw/hmm.js";
import { shortId } from "./draw/people.js";
import { personColour } from "./palette.js";

export class Panel {
  /** @type {Record<string, boolean>} a new object after each change */
  layers = {};
  #switches = [...document.querySelectorAll("input")].filter(({ type }) => type === "checkbox");
  #horizon = find("horizon", HTMLInputElement);
  #hour = find("hour", HTMLInputElement);

  /** @param {() => void} changed @param {(id: number) => void} pick */
  constructor(changed, pick) {
    const read = () => {
      this.layers = Object.fromEntries(this.#switches.map((box) => [box.name, box.checked]));
      changed();
    };
    read();
    element("panel").addEventListener("input", read);
    this.#hour.addEventListener("input", () => {
      if (this.layers.traffic || this.layers.flow) return;
      for (const box of this.#switches) box.checked ||= ["traffic", "flow"].includes(box.name);
    });
    element("people").addEventListener("click", ({ target }) => {
      const row = target instanceof Element && target.closest("button");
      if (row) pick(Number(row.value));
    });
    element("menu").addEventListener("click", () => {
      element("menu").ariaExpanded = String(document.body.classList.toggle("menu"));
    });
  }

  get horizon() {
    return this.#horizon.valueAsNumber;
  }

  /** Null for all day. */
  get hour() {
    return this.#hour.valueAsNumber < 0 ? null : this.#hour.valueAsNumber;
  }

  /** @param {World} world */
  show({ status, hmm, traffic, frame, outage, chosen }) {
    for (const part of document.querySelectorAll("[data-modes]")) {
      const modes = part.getAttribute("data-modes")?.split(" ");
      part.toggleAttribute("hidden", !(status && modes?.includes(status.mode)));
    }
    setText(element("ground"), status?.map ? "Map" : "Walls");
    setText(element("horizon-text"), `${this.horizon} s ahead`);
    element("size").hidden = !(this.layers.states || this.layers.transitions);
    if (hmm) {
      const states = counted(hmm.states.length / STATE_COLUMNS, "state");
      const transitions = counted(hmm.transitions.length / TRANSITION_COLUMNS, "transition");
      setText(element("size"), `${states}, ${transitions}`);
    }
    const busy = Number(traffic?.busy.toPrecision(2) ?? 0).toLocaleString("en");
    const scale = traffic?.busy ? `0 to ${busy} people an hour` : "nobody has passed";
    setText(element("busy"), traffic ? scale : "not loaded");
    const hour = `${this.hour}:00 ${traffic?.time_zone ?? ""}`;
    const unwatched = traffic && !traffic.watched ? ", never watched" : "";
    setText(element("hour-text"), this.hour === null ? "all day" : hour + unwatched);
    showPeople(outage ? [] : (frame?.people ?? []), chosen);
  }
}

/** @param {Person[]} people @param {number | null} chosen */
function showPeople(people, chosen) {
  const list = element("people");
  element("people-section").hidden = !people.length;
  while (list.children.length > people.length) list.lastElementChild?.remove();
  people.forEach(({ id, vx, vy, seen, confidence }, row) => {
    const button = (list.children[row] ?? list.appendChild(newRow())).children[0];
    const [dot, ...cells] = /** @type {HTMLCollectionOf<HTMLElement>} */ (button.children);
    const speed = `${Math.hypot(vx, vy).toFixed(1)} m/s`;
    const texts = [
      shortId(id),
      speed,
      `${Math.round(100 * confidence)}%`,
      seen ? "seen" : "hidden",
    ];
    for (const [column, cell] of cells.entries()) setText(cell, texts[column]);
    dot.style.color = personColour(id);
    Object.assign(button, { value: id, title: `id ${id}`, className: seen ? "" : "unseen" });
    setPressed(button, id === chosen);
  });
}

function newRow() {
  const row = make("li");
  row.appendChild(make("button")).append(...["i", "b", "span", "span", "span"].map((t) => make(t)));
  return row;
}
