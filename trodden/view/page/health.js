/** The header, the alert over the scene, and the panel's sections on warnings and health. */

/** @import {Actor} from "./types.js" */
/** @import {World} from "./world.js" */

import { counted, element, setItems, setText } from "./dom.js";

/** @param {World} world */
export function showHealth(world) {
  const { status, frame, outage } = world;
  const problems = world.statusFeed.isReachable ? problemsOf(world) : [];
  const [state, level] = stateOf(world, problems.length > 0);
  document.title = `${outage ? "⚠ " : ""}${status?.title ?? ""} · Trodden`;
  setText(element("title"), status?.title ?? "");
  setText(element("floor-name"), world.floor === null ? "" : `floor ${world.floor}`);
  setText(element("state"), state);
  element("state").dataset.level = level;
  const count = frame && !outage ? counted(frame.people.length, "person", "people") : "";
  setText(element("count"), count);

  element("alert").hidden = !outage && !problems.length;
  element("unknown").hidden = !outage || status?.mode === "model";
  setText(element("outage"), outage ?? "");
  setItems(element("problems"), problems);

  const actors = Object.entries(status?.health?.actors ?? {});
  const notes = status?.notes ?? [];
  element("health-section").hidden = !actors.length;
  element("notes-section").hidden = !notes.length;
  const isKnown = world.statusFeed.isReachable;
  const cells = actors.flatMap(([name, actor]) => [name, isKnown ? describe(actor) : "unknown"]);
  setItems(element("actors"), cells, (cell) => (cell % 2 ? "dd" : "dt"));
  setItems(element("notes"), notes);
}

/** @param {World} world */
function problemsOf({ status, frame }) {
  const problems = [...(frame?.problems ?? []), ...(status?.problems ?? [])];
  const lines = problems.map(({ actor, message }) => (actor ? `${actor}: ${message}` : message));
  return status?.timeline?.failure ? [status.timeline.failure, ...lines] : lines;
}

/**
 * @param {World} world
 * @param {boolean} hasProblems
 * @returns {[text: string, level: "ok" | "warning" | "fault"]}
 */
function stateOf({ status, statusFeed, outage }, hasProblems) {
  if (!statusFeed.isReachable) return ["no viewer", "fault"];
  if (!status) return ["connecting", "warning"];
  if (status.health === null) return ["no service", "fault"];
  if (status.timeline?.failure) return ["replay · cut short", "fault"];
  const text = status.health ? `live · ${status.health.state}` : status.mode;
  if (outage) return [status.health?.state === "ok" ? "live" : text, "fault"];
  if (status.notes?.length)
    return [`${text} · ${counted(status.notes.length, "warning")}`, "warning"];
  return [text, hasProblems ? "warning" : "ok"];
}

/** @param {Actor} actor */
function describe({ state, rates, dropped, restarts }) {
  const [topic, rate] = Object.entries(rates).sort((a, b) => b[1] - a[1])[0] ?? [];
  const missed = Object.values(dropped).reduce((sum, count) => sum + count, 0);
  const parts = [
    rate && `${rate.toFixed(rate < 10 ? 1 : 0)} ${topic}/s`,
    missed && `${missed.toLocaleString("en")} dropped`,
    restarts && counted(restarts, "restart"),
    state,
  ];
  return parts.filter(Boolean).join(" · ");
}
