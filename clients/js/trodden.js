// A small Trodden client. docs/protocol.md describes every message.

import { decode, encode } from "@msgpack/msgpack";
import { Publisher, Request, Subscriber } from "zeromq";

const PROTOCOL_VERSION = 1;
const TIMEOUT_MS = 3000;
const LINK_TIMEOUT_MS = 5000; // of silence, after which a connection is made again

/** The service refused a query, or did not answer. Asking again later may work. */
export class ServiceError extends Error {
  constructor({ code, message }) {
    super(`${code}: ${message}`);
    this.code = code;
  }
}

function unpack(frame) {
  const body = decode(frame);
  if (body.version !== PROTOCOL_VERSION) {
    throw new Error(`the service speaks protocol ${body.version}; update this client`);
  }
  return body;
}

/** Asks queries, one at a time. */
export class Client {
  #socket = new Request({
    linger: 0,
    // These two options let it ask again after a time-out, and discard the late reply.
    relaxed: true,
    correlate: true,
    // These four find out that the service's machine has gone without a word.
    heartbeatInterval: 1000,
    heartbeatTimeout: LINK_TIMEOUT_MS,
    connectTimeout: LINK_TIMEOUT_MS,
    handshakeInterval: LINK_TIMEOUT_MS,
  });
  #endpoint;

  constructor(endpoint) {
    this.#endpoint = endpoint;
    this.#socket.sendTimeout = this.#socket.receiveTimeout = TIMEOUT_MS;
    this.#socket.connect(endpoint);
  }

  async ask(query) {
    const reply = unpack(await this.#exchange(encode(query, { ignoreUndefined: true })));
    if (!reply.ok) throw new ServiceError(reply.error);
    return reply;
  }

  async #exchange(request) {
    try {
      await this.#socket.send(request);
      return (await this.#socket.receive())[0];
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
      throw new ServiceError({ code: "no_reply", message: `is Trodden at ${this.#endpoint}?` });
    }
  }
}

/** Yields each [topic, message] on these topics. It outlasts dead connections. */
export async function* subscribe(endpoint, ...topics) {
  // Health comes every second, so silence means a dead connection. ZeroMQ's own heartbeats
  // would abort the process if the peer left while this socket's queue was full.
  const socket = new Subscriber({ linger: 0, receiveTimeout: LINK_TIMEOUT_MS });
  socket.connect(endpoint);
  socket.subscribe(...topics, "health");
  try {
    while (true) {
      try {
        const [topic, frame] = await socket.receive();
        if (topics.includes(topic.toString())) yield [topic.toString(), unpack(frame)];
      } catch (error) {
        if (error.code !== "EAGAIN") throw error;
        socket.disconnect(endpoint);
        socket.connect(endpoint);
      }
    }
  } finally {
    socket.close();
  }
}

/** Yields the model now, and again after each change. It outlasts gaps and restarts. */
export async function* mirror(client, endpoint) {
  let model = null;
  // Health reveals a lost update when no other follows.
  for await (const [topic, news] of subscribe(endpoint, "model", "health")) {
    if (news.epoch === null) continue; // the learner has not started
    const isSameEpoch = news.epoch === model?.epoch;
    if (isSameEpoch && news.seq <= model.seq) continue;
    if (isSameEpoch && topic === "model" && news.seq === model.seq + 1) applyUpdate(model, news);
    else model = await fetchSnapshot(client);
    if (model) yield model;
  }
}

export const transitionKey = (source, target) => `${source}>${target}`;

/** Gives null if the service cannot answer now; its next message prompts another try. */
async function fetchSnapshot(client) {
  const model = { states: new Map(), transitions: new Map() };
  let page;
  try {
    do {
      page = await client.ask({ op: "snapshot", cursor: page?.cursor });
      store(model, page);
    } while (page.cursor);
  } catch (error) {
    if (error instanceof ServiceError) return null;
    throw error;
  }
  return model;
}

function applyUpdate(model, update) {
  for (const id of update.removed.states) model.states.delete(id);
  for (const ends of update.removed.transitions) model.transitions.delete(transitionKey(...ends));
  store(model, update);
}

function store(model, { floor, epoch, seq, states, transitions }) {
  Object.assign(model, { floor, epoch, seq });
  for (const state of states) model.states.set(state.id, state);
  for (const transition of transitions) {
    model.transitions.set(transitionKey(transition.source, transition.target), transition);
  }
}

/** Tells Trodden where the robot is. Poses sent before it has connected are dropped. */
export class PoseSender {
  #socket = new Publisher({ linger: 0 });

  constructor(endpoint) {
    this.#socket.connect(endpoint);
  }

  /** A pose has t, x, y and heading. */
  send(pose) {
    return this.#socket.send(["pose", encode(pose)]);
  }
}
