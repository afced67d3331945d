/** Fetches from the viewer's server. */

/** @typedef {Record<string, string | number>} Query */

const PATIENCE = 5_000; // ms, for a feed that never has to wait for the model
const RETRY = 1_000; // ms
const SLOW = 1_500; // ms, after which a wait needs explaining

/**
 * One kind of data, kept fresh with at most one request under way. It is driven by animation
 * frames, which a hidden tab does not get.
 *
 * @template Reply
 */
export class Feed {
  isReachable = true;
  respite = 0; // ms added to the period
  /** @type {string | null} why the last request got nothing */
  refusal = null;
  /** @type {number | null} */
  #busySince = null;
  #due = 0;
  #era = 0;
  #asked = { query: "", moment: "" };

  /**
   * @param {string} name
   * @param {object} options
   * @param {number} options.period the least ms between requests for the same query
   * @param {() => Query | null} options.query what to ask, or null for nothing
   * @param {(reply: Reply | null) => void} options.receive gets null if it was refused
   * @param {() => Query} [options.extra] more to send, whose changes are no reason to ask
   * @param {boolean} [options.isPrompt] whether a slow reply counts as none
   */
  constructor(name, options) {
    this.name = name;
    this.options = options;
  }

  get isSlow() {
    return this.#busySince !== null && performance.now() - this.#busySince > SLOW;
  }

  /** Asks if the query has changed or, once in a period, if `moment` has. @param {string} moment */
  tick(moment) {
    const wanted = this.options.query();
    if (!wanted) [this.#asked.query, this.refusal] = ["", null];
    if (!wanted || this.#busySince !== null) return;
    const query = JSON.stringify(wanted);
    const isNew = query !== this.#asked.query && this.isReachable;
    const isOld = moment !== this.#asked.moment || !this.isReachable;
    if (isNew || (isOld && performance.now() >= this.#due)) {
      this.#asked = { query, moment };
      this.#fetch({ ...wanted, ...this.options.extra?.() });
    }
  }

  /** Asks afresh, and drops any reply that is on its way. */
  restart() {
    this.#asked.query = "";
    this.#era++;
  }

  /** @param {Query} query */
  async #fetch(query) {
    const { period, isPrompt, receive } = this.options;
    const search = new URLSearchParams(Object.entries(query).map(([key, v]) => [key, String(v)]));
    const signal = isPrompt ? AbortSignal.timeout(PATIENCE) : null;
    const era = this.#era;
    this.#busySince = performance.now();
    this.#due = performance.now() + period + this.respite;
    const reply = await fetch(`data/${this.name}?${search}`, { signal })
      .then((response) => response.json())
      .catch(() => null);
    this.#busySince = null;
    if (era !== this.#era) return;
    this.isReachable = reply !== null;
    if (!reply) this.#due = performance.now() + RETRY;
    this.refusal = reply ? (reply.refused ?? null) : "the viewer did not answer";
    receive(this.refusal === null ? reply : null);
  }
}

/** @param {string} base64 */
export function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes.buffer;
}
