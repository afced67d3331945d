// Adds a grid of costs to a costmap. It needs no ROS, so that it can be tested without one.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace trodden_nav2 {

using Point = std::complex<double>;
using Clock = std::chrono::steady_clock;  // as the bridge's, which runs on while ROS's is paused

// Above this, Nav2's costs mean too near an obstacle (253), an obstacle (254) and unknown (255).
constexpr int HIGHEST_OPEN_COST = 252;

struct Grid {
  std::string frame;
  Point corner;
  double resolution;
  std::size_t width, height;
  std::vector<std::int8_t> percents;  // negative where unknown
  Clock::time_point heard;

  bool has_cost() const {
    const bool is_whole = percents.size() == width * height && resolution > 0 &&
                          std::isfinite(resolution + std::abs(corner));
    return is_whole && std::any_of(percents.begin(), percents.end(), [](int x) { return x > 0; });
  }

  int at(Point place) const {
    const Point cell = (place - corner) / resolution;
    if (!(cell.real() >= 0 && cell.real() < width && cell.imag() >= 0 && cell.imag() < height)) {
      return 0;
    }
    const auto row = static_cast<std::size_t>(cell.imag());
    return percents[row * width + static_cast<std::size_t>(cell.real())];
  }
};

// Of the costmap's frame, in the grid's.
struct Pose {
  Point place = 0, heading = 1;
};

struct Box {
  static constexpr double FAR = std::numeric_limits<double>::max();
  double min_x = FAR, min_y = FAR, max_x = -FAR, max_y = -FAR;

  void include(const Box& other) {
    *this = {std::min(min_x, other.min_x), std::min(min_y, other.min_y),
             std::max(max_x, other.max_x), std::max(max_y, other.max_y)};
  }
};

class Overlay {
 public:
  Overlay(double weight, double timeout) : weight_(weight), timeout_(timeout) {}

  // From any thread.
  void hear(Grid grid) {
    const std::lock_guard<std::mutex> lock(mutex_);
    latest_ = grid.has_cost() ? std::make_shared<const Grid>(std::move(grid)) : nullptr;
  }

  // Null if it has no cost, or is stale.
  std::shared_ptr<const Grid> fresh(Clock::time_point now) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return latest_ && now - latest_->heard < timeout_ ? latest_ : nullptr;
  }

  // Show this grid, or none. Returns the ground that the costmap must draw again: where the last
  // one lay, and where this one does. `is_wiped` says that the costmap has lost some of its cells.
  Box show(std::shared_ptr<const Grid> grid, Pose pose, bool is_wiped) {
    if (grid == shown_ && pose.place == pose_.place && pose.heading == pose_.heading && !is_wiped) {
      return {};
    }
    Box changed = covered();
    shown_ = std::move(grid);
    pose_ = pose;
    changed.include(covered());
    return changed;
  }

  // Each open cell rises by a share of what it lacks of the highest open cost. So none falls or
  // closes, and the slope away from a wall outlasts a cost that is laid over it.
  template <typename Costmap>
  void add_to(Costmap& costmap, int first_x, int first_y, int end_x, int end_y) const {
    if (!shown_) return;
    for (int y = first_y; y < end_y; ++y) {
      for (int x = first_x; x < end_x; ++x) {
        double world_x, world_y;
        costmap.mapToWorld(x, y, world_x, world_y);
        const int percent = shown_->at(pose_.place + pose_.heading * Point(world_x, world_y));
        if (percent <= 0) continue;
        const int cost = costmap.getCost(x, y), room = std::max(HIGHEST_OPEN_COST - cost, 0);
        const double share = std::clamp(weight_ * percent / 100, 0.0, 1.0);
        costmap.setCost(x, y, static_cast<unsigned char>(cost + std::lround(share * room)));
      }
    }
  }

 private:
  Box covered() const {
    Box box;
    if (!shown_) return box;
    const double width = shown_->resolution * shown_->width;
    const double height = shown_->resolution * shown_->height;
    for (const Point side : {Point(), Point(width, 0), Point(0, height), Point(width, height)}) {
      const Point corner = (shown_->corner + side - pose_.place) / pose_.heading;
      box.include({corner.real(), corner.imag(), corner.real(), corner.imag()});
    }
    return box;
  }

  const double weight_;
  const std::chrono::duration<double> timeout_;
  std::mutex mutex_;
  std::shared_ptr<const Grid> latest_, shown_;
  Pose pose_;
};

}  // namespace trodden_nav2
