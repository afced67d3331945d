/** The layers' switches, which are also the legend, and the sliders. */

/** @import {Hmm} from "./types.js" */
/** @import {World} from "./world.js" */

import { counted, element, find, setText } from "./dom.js";
import { STATE_COLUMNS, TRANSITION_COLUMNS } from "./draw/hmm.js";
import { showPeople } from "./people-list.js";
import { DAYS, WeekChart } from "./week-chart.js";

export class Panel {
  /** @type {Record<string, boolean>} a new object after each change */
  layers = {};
  #switches = [...document.querySelectorAll("input")].filter(({ type }) => type === "checkbox");
  #horizon = find("horizon", HTMLInputElement);
  #hour = find("hour", HTMLInputElement);
  #day = find("day", HTMLInputElement);
  #week = new WeekChart((day, hour) => {
    [this.#day.valueAsNumber, this.#hour.valueAsNumber] = [day, hour];
    this.#hour.dispatchEvent(new Event("input", { bubbles: true }));
  });

  /** @param {() => void} changed @param {(id: number) => void} pick */
  constructor(changed, pick) {
    const read = () => {
      this.layers = Object.fromEntries(this.#switches.map((box) => [box.name, box.checked]));
      changed();
    };
    read();
    element("panel").addEventListener("input", read);
    for (const slider of [this.#day, this.#hour]) {
      slider.addEventListener("input", () => {
        if (this.layers.traffic || this.layers.flow) return;
        for (const box of this.#switches) box.checked ||= ["traffic", "flow"].includes(box.name);
      });
    }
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

  /** The `day` and the `hour` whose traffic is shown, unless it is that of all. */
  get when() {
    const [day, hour] = [this.#day.valueAsNumber, this.#hour.valueAsNumber];
    return {
      ...(day < 0 ? null : { day: DAYS[day].slice(0, 3).toLowerCase() }),
      ...(hour < 0 ? null : { hour }),
    };
  }

  /** @param {World} world */
  show({ status, map, hmm, traffic, week, place, frame, outage, chosen }) {
    for (const part of document.querySelectorAll("[data-modes]")) {
      const modes = part.getAttribute("data-modes")?.split(" ");
      part.toggleAttribute("hidden", !(status && modes?.includes(status.mode)));
    }
    setText(element("ground"), map ? "Map" : "Walls");
    setText(element("horizon-text"), `${this.horizon} s ahead`);
    element("size").hidden = !(this.layers.states || this.layers.transitions);
    setText(element("size"), hmm ? sizeOf(hmm) : "");
    const isBlank = this.layers.place && place?.known === false;
    element("place-key").hidden = isBlank;
    element("no-place").hidden = !isBlank;
    const busy = Number(traffic?.busy.toPrecision(2) ?? 0).toLocaleString("en");
    const scale = traffic?.busy ? `0 to ${busy} or more people an hour` : "nobody has passed";
    setText(element("busy"), traffic ? scale : "not loaded");
    const [day, hour] = [this.#day.valueAsNumber, this.#hour.valueAsNumber];
    const unwatched = traffic && !traffic.watched ? ", never watched" : "";
    const dayText = `${DAYS[day]}${hour < 0 ? unwatched : ""}`;
    const hourText = `${hour}:00 ${traffic?.time_zone ?? ""}${unwatched}`;
    describe(this.#day, day < 0 ? "all days" : dayText);
    describe(this.#hour, hour < 0 ? "all day" : hourText);
    this.#week.show(this.layers.week, week, day, hour);
    showPeople(outage ? [] : (frame?.people ?? []), chosen);
  }
}

/** @param {Hmm} hmm */
function sizeOf({ states, transitions }) {
  const count = counted(states.length / STATE_COLUMNS, "state");
  return `${count}, ${counted(transitions.length / TRANSITION_COLUMNS, "transition")}`;
}

/** @param {HTMLInputElement} slider @param {string} text what its value means */
function describe(slider, text) {
  setText(element(`${slider.id}-text`), text);
  slider.ariaValueText = text;
}
