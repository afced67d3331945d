// Lets a test drive the Nav2 layer's logic, on a square costmap of 1 m cells at the origin.

#include "overlay.hpp"

using namespace trodden_nav2;

struct Costmap {
  unsigned char* cells;
  int side;

  void mapToWorld(int x, int y, double& world_x, double& world_y) const {
    world_x = x + 0.5;
    world_y = y + 0.5;
  }
  unsigned char getCost(int x, int y) const { return cells[y * side + x]; }
  void setCost(int x, int y, unsigned char cost) { cells[y * side + x] = cost; }
};

static std::unique_ptr<Overlay> overlay;

static Clock::time_point at(int seconds) { return Clock::time_point(std::chrono::seconds(seconds)); }

extern "C" {

void start(int percent, int timeout) { overlay = std::make_unique<Overlay>(percent / 100.0, timeout); }

void hear(int t, int x, int y, int side, const std::int8_t* percents, int count) {
  const std::size_t size = side;
  overlay->hear({"map", Point(x, y), 1.0, size, size, {percents, percents + count}, at(t)});
}

void update(int t, int x, int quarter_turns, bool is_wiped, unsigned char* cells, int side, Box* box) {
  *box = overlay->show(overlay->fresh(at(t)), {x, std::pow(Point(0, 1), quarter_turns)}, is_wiped);
  Costmap costmap{cells, side};
  overlay->add_to(costmap, 0, 0, side, side);
}
}
