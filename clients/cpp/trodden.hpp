// A small Trodden client. docs/protocol.md describes every message.
//
// Each struct declares only the fields that it needs; msgpack skips the others.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <msgpack.hpp>
#include <zmq.hpp>

namespace trodden {

constexpr int protocol_version = 1;
constexpr int timeout_ms = 3000;
constexpr int link_timeout_ms = 5000;  // of silence, after which a connection is made again

using Id = std::int64_t;
using Ends = std::pair<Id, Id>;  // a transition's source and target

struct Pose {
  double t, x, y, heading;
  MSGPACK_DEFINE_MAP(t, x, y, heading)
};

struct Waypoint {
  double t, x, y, heading, speed, r90;
  MSGPACK_DEFINE_MAP(t, x, y, heading, speed, r90)
};

struct Predict {
  std::vector<std::array<double, 3>> history;  // t, x, y
  double horizon, step;
  std::string op = "predict";
  MSGPACK_DEFINE_MAP(op, history, horizon, step)

  struct Reply {
    std::vector<Waypoint> path;
    MSGPACK_DEFINE_MAP(path)
  };
};

struct State {
  Id id, count;
  std::array<double, 4> mean;  // x, y, heading, speed
  std::array<std::array<double, 4>, 4> covariance;
  MSGPACK_DEFINE_MAP(id, count, mean, covariance)
};

struct Transition {
  Id source, target, count;
  double delta_t, probability;
  MSGPACK_DEFINE_MAP(source, target, count, delta_t, probability)
};

// A page of a snapshot, or an update.
struct Changes {
  std::optional<std::string> floor;
  Id epoch, seq;
  std::vector<State> states;
  std::vector<Transition> transitions;
  struct {
    std::vector<Id> states;
    std::vector<Ends> transitions;
    MSGPACK_DEFINE_MAP(states, transitions)
  } removed;
  std::optional<std::string> cursor;
  MSGPACK_DEFINE_MAP(floor, epoch, seq, states, transitions, removed, cursor)
};

struct Snapshot {
  std::optional<std::string> cursor;
  std::string op = "snapshot";
  MSGPACK_DEFINE_MAP(op, cursor)

  using Reply = Changes;
};

// The service refused a query, or did not answer. Asking again later may work.
struct ServiceError : std::runtime_error {
  ServiceError(const std::string& code, const std::string& message)
      : std::runtime_error(code + ": " + message), code(code) {}
  std::string code;
};

template <typename Body>
zmq::message_t pack(const Body& body) {
  msgpack::sbuffer buffer;
  msgpack::pack(buffer, body);
  return zmq::message_t(buffer.data(), buffer.size());
}

// What any message from the service may say about itself.
struct Header {
  int version = 0;
  bool ok = true;
  std::map<std::string, std::string> error;
  std::optional<Id> epoch, seq;
  MSGPACK_DEFINE_MAP(version, ok, error, epoch, seq)
};

class Message {
 public:
  explicit Message(const zmq::message_t& frame)
      : body_(msgpack::unpack(frame.data<char>(), frame.size())) {
    body_->convert(header);
    if (header.version != protocol_version)
      throw std::runtime_error("the service speaks another protocol; update this client");
    if (!header.ok) throw ServiceError(header.error["code"], header.error["message"]);
  }

  template <typename Body>
  Body as() const { return body_->as<Body>(); }

  Header header;

 private:
  msgpack::object_handle body_;
};

// Asks queries, one at a time.
class Client {
 public:
  Client(zmq::context_t& context, const std::string& endpoint)
      : socket_(context, zmq::socket_type::req), endpoint_(endpoint) {
    // These two options let it ask again after a time-out, and discard the late reply.
    socket_.set(zmq::sockopt::req_relaxed, true);
    socket_.set(zmq::sockopt::req_correlate, true);
    socket_.set(zmq::sockopt::sndtimeo, timeout_ms);
    socket_.set(zmq::sockopt::rcvtimeo, timeout_ms);
    // These four find out that the service's machine has gone without a word.
    socket_.set(zmq::sockopt::heartbeat_ivl, 1000);
    socket_.set(zmq::sockopt::heartbeat_timeout, link_timeout_ms);
    socket_.set(zmq::sockopt::connect_timeout, link_timeout_ms);
    socket_.set(zmq::sockopt::handshake_ivl, link_timeout_ms);
    socket_.set(zmq::sockopt::linger, 0);
    socket_.connect(endpoint);
  }

  template <typename Query>
  typename Query::Reply ask(const Query& query) {
    zmq::message_t reply;
    if (!socket_.send(pack(query), zmq::send_flags::none) || !socket_.recv(reply))
      throw ServiceError("no_reply", "is Trodden at " + endpoint_ + "?");
    return Message(reply).as<typename Query::Reply>();
  }

 private:
  zmq::socket_t socket_;
  std::string endpoint_;
};

struct Model {
  std::optional<std::string> floor;  // none for the unnamed one
  Id epoch = 0, seq = 0;
  std::map<Id, State> states;
  std::map<Ends, Transition> transitions;

  void apply(const Changes& changes) {
    for (Id id : changes.removed.states) states.erase(id);
    for (const Ends& ends : changes.removed.transitions) transitions.erase(ends);
    for (const State& state : changes.states) states[state.id] = state;
    for (const Transition& transition : changes.transitions)
      transitions[{transition.source, transition.target}] = transition;
    floor = changes.floor;
    epoch = changes.epoch;
    seq = changes.seq;
  }
};

// Keeps a copy of the model. It outlasts gaps, restarts and dead connections.
class Mirror {
 public:
  Mirror(zmq::context_t& context, Client& client, const std::string& endpoint)
      : socket_(context, zmq::socket_type::sub), client_(client), endpoint_(endpoint) {
    socket_.set(zmq::sockopt::subscribe, "model");
    socket_.set(zmq::sockopt::subscribe, "health");  // reveals a lost update when no other follows
    socket_.set(zmq::sockopt::rcvtimeo, link_timeout_ms);
    socket_.set(zmq::sockopt::linger, 0);
    socket_.connect(endpoint);
  }

  // Waits for the first copy, or for the next change. The result is valid until the next call.
  const Model& next() {
    while (true) {
      zmq::message_t topic, frame;
      if (!socket_.recv(topic))
        reconnect();
      else if (socket_.recv(frame) && hear(topic.to_string(), Message(frame)))
        return *model_;
    }
  }

 private:
  // Health comes every second, so silence means a dead connection. ZeroMQ's own heartbeats
  // would abort the process if the peer left while this socket's queue was full.
  void reconnect() {
    socket_.disconnect(endpoint_);
    socket_.connect(endpoint_);
  }

  bool hear(const std::string& topic, const Message& message) {
    const Header& news = message.header;
    if (!news.epoch) return false;  // the learner has not started
    const bool is_same_epoch = model_ && news.epoch == model_->epoch;
    if (is_same_epoch && news.seq <= model_->seq) return false;
    if (is_same_epoch && topic == "model" && news.seq == model_->seq + 1)
      model_->apply(message.as<Changes>());
    else
      model_ = fetch_snapshot();
    return model_.has_value();
  }

  // Gives nothing if the service cannot answer now; its next message prompts another try.
  std::optional<Model> fetch_snapshot() try {
    Model model;
    Snapshot query;
    do {
      const Changes page = client_.ask(query);
      model.apply(page);
      query.cursor = page.cursor;
    } while (query.cursor);
    return model;
  } catch (const ServiceError&) {
    return std::nullopt;
  }

  zmq::socket_t socket_;
  Client& client_;
  std::string endpoint_;
  std::optional<Model> model_;
};

// Tells Trodden where the robot is. Poses sent before it has connected are dropped.
class PoseSender {
 public:
  PoseSender(zmq::context_t& context, const std::string& endpoint)
      : socket_(context, zmq::socket_type::pub) {
    socket_.set(zmq::sockopt::linger, 0);
    socket_.connect(endpoint);
  }

  void send(const Pose& pose) {
    socket_.send(zmq::str_buffer("pose"), zmq::send_flags::sndmore);
    socket_.send(pack(pose), zmq::send_flags::none);
  }

 private:
  zmq::socket_t socket_;
};

}  // namespace trodden
