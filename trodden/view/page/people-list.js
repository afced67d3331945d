/** The panel's list of people. Each keeps their own row, so the focus never changes person. */

/** @import {Person} from "./types.js" */

import { element, make, setPressed, setText } from "./dom.js";
import { shortId } from "./draw/people.js";
import { personColour } from "./palette.js";

/** @type {Map<number, HTMLElement>} each row's button, by id */
const buttons = new Map();

/** @param {Person[]} people @param {number | null} chosen */
export function showPeople(people, chosen) {
  const byId = new Map(people.map((person) => [person.id, person]));
  for (const { id } of people) if (!buttons.has(id)) buttons.set(id, newRow(id));
  for (const [id, button] of buttons) {
    const person = byId.get(id);
    if (!person && button !== document.activeElement) {
      button.parentElement?.remove();
      buttons.delete(id);
      continue;
    }
    const texts = person ? describe(person) : ["", "", "gone"];
    for (const [column, text] of texts.entries()) setText(button.children[2 + column], text);
    button.className = person?.seen ? "" : "unseen";
    setPressed(button, id === chosen);
  }
}

/** @param {Person} person */
function describe({ vx, vy, seen, confidence }) {
  const speed = `${Math.hypot(vx, vy).toFixed(1)} m/s`;
  return [speed, `${Math.round(100 * confidence)}%`, seen ? "seen" : "hidden"];
}

/** @param {number} id */
function newRow(id) {
  const [button, dot] = [
    Object.assign(make("button"), { value: id, title: `id ${id}` }),
    make("i"),
  ];
  dot.style.color = personColour(id);
  button.append(dot, make("b", shortId(id)), make("span"), make("span"), make("span"));
  element("people").appendChild(make("li")).append(button);
  return button;
}
