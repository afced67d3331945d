/** Everything that the page knows, and the feeds that keep it fresh. */

/** @import {Camera} from "./camera.js" */
/** @import {Panel} from "./panel.js" */
/** @import {Player} from "./player.js" */
/** @import {Forecast, Forecasts, Frame, Hmm, Place, Point, Status, Traffic, Week} from "./types.js" */

import { bytesOf, Feed } from "./feed.js";
import { distance } from "./gestures.js";

const FRAME_PERIOD = 30; // ms
const HMM_RESPITE = 0.05; // ms for each number in it; a large model is slow to send and paint
const TRAFFIC_RESPITE = 0.2; // ms for each character of one grid, which is about 1 ms a cell
const WALKING_SPEED = 1.3; // m/s, of the person who is asked about
const ASKED_SECONDS = 8; // of their walk
const ASKED_SPACING = 0.1; // m
const LONGEST_STRIDE = 0.5; // m between the rows that describe it
const PLACE_GRAIN = 8; // m; the picture may move about so far before more of the place is fetched

/** @type {Record<string, string>} by feed */
const MISSING = {
  forecasts: "No forecasts",
  probe: "No answer",
  hmm: "No states",
  traffic: "No walls or traffic",
  week: "No week",
  place: "Nothing about the place",
};
const COMPILING = "Preparing forecasts. The first run compiles for a minute or two";
const WAITING = {
  live: "Waiting for the service's model.",
  replay: `${COMPILING}, and a long seek has to be learnt.`,
  model: `${COMPILING}.`,
};

export class World {
  /** @type {Status | null} */ status = null;
  /** @type {Frame | null} */ frame = null;
  /** @type {Forecasts | null} */ forecasts = null;
  /** @type {Hmm | null} */ hmm = null;
  /** @type {Traffic | null} */ traffic = null;
  /** @type {Week | null} */ week = null;
  /** @type {Place | null} */ place = null;
  /** @type {string | null} its name, if it has one */ floor = null;
  /** @type {Forecasts | null} the chosen person's, which is kept fresher */ chosenForecast = null;
  /** @type {Point[]} the walk that the user has drawn */ walk = [];
  /** @type {Forecast | null} for that walk */ answer = null;
  /** @type {number | null} the id of the person whom the user has picked */ chosen = null;
  /** Why something that the model should show is missing, if it is. */
  excuse = "";
  #hmmVersion = "";

  /** @param {Panel} panel @param {Player} player @param {Camera} camera @param {() => void} changed */
  constructor(panel, player, camera, changed) {
    /** @template Reply @param {(reply: Reply | null) => void} keep */
    const into = (keep) => (/** @type {Reply | null} */ reply) => {
      keep(reply);
      changed();
    };
    const at = () => ({ at: this.frame?.at ?? 0 });
    /** @param {string[]} layers */
    const shows = (...layers) => layers.some((layer) => panel.layers[layer]);

    this.player = player;
    this.changed = changed;
    this.statusFeed = new Feed("status", {
      period: 1000,
      isPrompt: true,
      query: () => ({}),
      receive: into((status) => this.#hearStatus(status)),
    });
    this.frameFeed = new Feed("frame", {
      period: FRAME_PERIOD,
      isPrompt: true,
      query: () => ({ horizon: panel.horizon }),
      extra: () => (this.status?.mode === "replay" ? player.request() : at()),
      receive: into((/** @type {Frame | null} */ frame) => {
        if (frame && frame.floor !== this.floor) this.#enter(frame.floor);
        this.frame = frame ?? this.frame;
        player.hearFrame(frame);
      }),
    });
    this.hmmFeed = new Feed("hmm", {
      period: 1000,
      query: () => (shows("states", "transitions") ? {} : null),
      extra: () => ({ ...at(), have: this.#hmmVersion }),
      receive: into((reply) => this.#hearHmm(reply)),
    });
    /** @param {number} grain in metres */
    const groundInView = (grain) => {
      const [x, y] = [camera.x, camera.y].map((metres) => grain * Math.round(metres / grain));
      const [width, height] = [camera.width, camera.height].map(
        (pixels) => 2 * grain * Math.ceil(pixels / camera.scale / grain / 2),
      );
      return { x, y, width, height };
    };
    const toForecast = () =>
      shows("routes", "regions") && !this.frame?.outage ? (this.frame?.people ?? []) : [];
    this.chosenFeed = new Feed("forecasts", {
      period: 200,
      query: () => {
        const person = toForecast().find(({ id }) => id === this.chosen)?.id;
        const isWanted = person !== undefined && this.status?.mode === "live";
        return isWanted ? { horizon: panel.horizon, person } : null;
      },
      extra: at,
      receive: into((forecasts) => (this.chosenForecast = forecasts)),
    });
    const trafficFeed = new Feed("traffic", {
      period: 2000,
      query: () => {
        const { x, y } = groundInView(50);
        return shows("walls", "traffic", "flow") ? { x, y, ...panel.when } : null;
      },
      extra: at,
      receive: into((traffic) => {
        this.traffic = traffic ?? this.traffic;
        trafficFeed.respite = TRAFFIC_RESPITE * (this.traffic?.watched_s.length ?? 0);
      }),
    });
    this.modelFeeds = [
      new Feed("forecasts", {
        period: 200,
        query: () => (toForecast().length ? { horizon: panel.horizon } : null),
        extra: at,
        receive: into((forecasts) => (this.forecasts = forecasts)),
      }),
      new Feed("probe", {
        period: 1000,
        query: () => (this.walk.length > 1 ? { horizon: panel.horizon, ...this.#history() } : null),
        extra: at,
        receive: into((answer) => (this.answer = answer)),
      }),
      this.hmmFeed,
      trafficFeed,
      new Feed("week", {
        period: 10_000,
        query: () => (shows("week") ? groundInView(0.5) : null),
        extra: at,
        receive: into((week) => (this.week = week)),
      }),
      new Feed("place", {
        period: 2000,
        query: () => {
          const { x, y, width, height } = groundInView(PLACE_GRAIN);
          const ground = { x, y, width: width + PLACE_GRAIN, height: height + PLACE_GRAIN };
          return shows("place") ? ground : null;
        },
        extra: at,
        receive: into((place) => (this.place = place)),
      }),
    ];
  }

  /** The ROS map of the floor that is shown, if there is one. */
  get map() {
    return this.status?.map?.floor === this.floor ? this.status.map : null;
  }

  /** Why who is there is unknown, if it is. */
  get outage() {
    if (!this.statusFeed.isReachable || !this.frameFeed.isReachable) {
      return "The viewer has stopped, or cannot be reached";
    }
    return this.frame?.outage ?? null;
  }

  /** @param {number} now in ms */
  tick(now) {
    this.statusFeed.tick(String(now));
    if (!this.status) return;
    const { mode, timeline } = this.status;
    const live = mode === "live" ? now : 0;
    this.frameFeed.tick(`${live} ${this.player.moment} ${timeline?.end} ${timeline?.is_read}`);
    const feeds = this.frame ? [...this.modelFeeds, this.chosenFeed] : [];
    for (const feed of feeds) feed.tick(`${live} ${this.frame?.at}`);
    const excuse = this.#excuse();
    if (excuse !== this.excuse) this.changed();
    this.excuse = excuse;
  }

  #excuse() {
    // An outage explains itself, except to someone who has asked a question.
    const feeds = this.modelFeeds.filter(({ name }) => !this.outage || name === "probe");
    const refused = feeds.find(({ refusal }) => refusal !== null);
    if (refused) return `${MISSING[refused.name]}: ${refused.refusal}`;
    return this.status && feeds.some(({ isSlow }) => isSlow) ? WAITING[this.status.mode] : "";
  }

  /** @param {Point[]} stroke in metres */
  ask(stroke) {
    this.walk = [];
    for (const point of stroke) {
      const last = this.walk.at(-1);
      if (!last) this.walk.push(point);
      else if (distance(last, point) > ASKED_SPACING) this.walk.push(...strides(last, point));
    }
    if (this.walk.length < 2) this.answer = null;
  }

  /** Nothing of the floor before may stay in the picture. @param {string | null} floor */
  #enter(floor) {
    this.floor = floor;
    this.forecasts = this.hmm = this.traffic = this.week = this.place = this.chosen = null;
    this.#hmmVersion = "";
    this.ask([]);
    for (const feed of [this.statusFeed, ...this.modelFeeds]) feed.restart();
  }

  #history() {
    let t = 0;
    const rows = this.walk.map((point, n) => {
      t += n && distance(this.walk[n - 1], point) / WALKING_SPEED;
      return [t, ...point].map((value) => Number(value.toFixed(3)));
    });
    return { history: JSON.stringify(rows.filter((row) => row[0] >= t - ASKED_SECONDS)) };
  }

  /** @param {Status | null} status */
  #hearStatus(status) {
    if (!status) return;
    if (this.status && this.status.run !== status.run) location.reload();
    this.status = status;
    if (status.timeline) this.player.hearTimeline(status.timeline, status.run);
  }

  /** @param {{version: string, states?: string, transitions: string} | null} reply */
  #hearHmm(reply) {
    if (reply?.states === undefined) return;
    const states = new Float64Array(bytesOf(reply.states));
    this.hmm = { states, transitions: new Float64Array(bytesOf(reply.transitions)) };
    this.#hmmVersion = reply.version;
    this.hmmFeed.respite = HMM_RESPITE * this.hmm.transitions.length;
  }
}

/** Even steps from one point, up to and with the other. @param {Point} from @param {Point} to @returns {Point[]} */
function strides([x, y], to) {
  const count = Math.ceil(distance([x, y], to) / LONGEST_STRIDE);
  const [dx, dy] = [(to[0] - x) / count, (to[1] - y) / count];
  return Array.from({ length: count }, (_, n) => [x + (n + 1) * dx, y + (n + 1) * dy]);
}
