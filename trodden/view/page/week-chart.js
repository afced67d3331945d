/** The people per hour of the ground in view, as a table of days and hours. */

/** @import {Week} from "./types.js" */

import { element, make, setText } from "./dom.js";
import { heat } from "./palette.js";

export const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const HOURS = 24;

export class WeekChart {
  #cells = Array.from({ length: DAYS.length * HOURS }, () => make("i"));

  /** @param {(day: number, hour: number) => void} choose */
  constructor(choose) {
    const table = element("week-hours");
    this.#cells.forEach((cell, slot) => {
      const [day, hour] = [Math.floor(slot / HOURS), slot % HOURS];
      if (hour === 0) table.append(make("span", DAYS[day].slice(0, 3)));
      table.appendChild(cell).addEventListener("click", () => choose(day, hour));
    });
    table.append(make("span"), ...[0, 6, 12, 18].map((hour) => make("small", `${hour}:00`)));
  }

  /** @param {boolean} isShown @param {Week | null} week @param {number} day @param {number} hour */
  show(isShown, week, day, hour) {
    element("week").hidden = !isShown;
    if (!isShown) return;
    const rates = week?.people_per_hour ?? [];
    const known = rates.filter((rate) => rate !== null);
    const most = Math.max(0, ...known);
    this.#cells.forEach((cell, slot) => {
      const rate = rates[slot] ?? null;
      cell.style.background = rate === null ? "" : `rgb(${heat(most ? rate / most : 0)})`;
      cell.classList.toggle("unwatched", rate === null);
      cell.classList.toggle("chosen", hour >= 0 && slot === day * HOURS + hour);
      cell.title = `${nameOf(slot)}: ${rate === null ? "never watched" : `${rate} people an hour`}`;
    });
    const [least, busiest] = [Math.min(...known), most].map(
      (rate) => `${nameOf(rates.indexOf(rate))}, with ${Math.round(rate).toLocaleString("en")}`,
    );
    const unknown = week ? "This ground has not been watched on any known day." : "not loaded";
    const text = known.length ? `Quietest: ${least} an hour. Busiest: ${busiest}.` : unknown;
    setText(element("week-scale"), text);
    element("week-hours").ariaLabel = text;
  }
}

/** @param {number} slot an hour of the week */
const nameOf = (slot) => `${DAYS[Math.floor(slot / HOURS)]} ${slot % HOURS}:00`;
