// A costmap layer that can only add cost, and that Nav2 never waits for.
//
// It uses only what Nav2 has kept the same from Humble on, and rclcpp where Nav2's helpers differ.

#include <atomic>
#include <memory>
#include <string>

#include "nav2_costmap_2d/layer.hpp"
#include "nav2_costmap_2d/layered_costmap.hpp"
#include "nav_msgs/msg/occupancy_grid.hpp"
#include "overlay.hpp"
#include "pluginlib/class_list_macros.hpp"
#include "rclcpp/rclcpp.hpp"

namespace trodden_nav2 {

using nav_msgs::msg::OccupancyGrid;

class CostLayer : public nav2_costmap_2d::Layer {
 public:
  void onInitialize() override {
    auto node = node_.lock();
    current_ = true;
    enabled_ = parameter("enabled", true);
    overlay_ = std::make_shared<Overlay>(parameter("weight", 1.0), parameter("timeout", 1.5));
    auto topic = parameter<std::string>("topic", "trodden/people_cost");
    if (topic.rfind('/', 0) != 0) {  // a costmap's namespace is one below the robot's
      const std::string own = node->get_namespace();
      topic = own.substr(0, own.rfind('/')) + "/" + topic;
    }
    const auto hear = [overlay = overlay_](OccupancyGrid::ConstSharedPtr grid) {
      const auto& info = grid->info;
      overlay->hear({grid->header.frame_id, {info.origin.position.x, info.origin.position.y},
                     info.resolution, info.width, info.height, grid->data, Clock::now()});
    };
    rclcpp::SubscriptionOptions options;
    options.callback_group = callback_group_;
    subscription_ = rclcpp::create_subscription<OccupancyGrid>(
        *node, topic, rclcpp::QoS(1).transient_local(), hear, options);
    RCLCPP_INFO(logger_, "%s adds the costs on %s", name_.c_str(), topic.c_str());
  }

  void updateBounds(double, double, double, double* min_x, double* min_y, double* max_x,
                    double* max_y) override {
    auto grid = enabled_ ? overlay_->fresh(Clock::now()) : nullptr;
    Pose pose;
    try {
      if (grid) pose = costmap_in(grid->frame);
    } catch (const tf2::TransformException& error) {
      RCLCPP_WARN_ONCE(logger_, "%s adds no cost for now: %s", name_.c_str(), error.what());
      grid = nullptr;
    }
    const bool is_wiped = is_wiped_.exchange(false) || layered_costmap_->isRolling();
    const Box changed = overlay_->show(grid, pose, is_wiped);
    *min_x = std::min(*min_x, changed.min_x);
    *min_y = std::min(*min_y, changed.min_y);
    *max_x = std::max(*max_x, changed.max_x);
    *max_y = std::max(*max_y, changed.max_y);
  }

  void updateCosts(nav2_costmap_2d::Costmap2D& costmap, int first_x, int first_y, int end_x,
                   int end_y) override {
    overlay_->add_to(costmap, first_x, first_y, end_x, end_y);
  }

  void reset() override { is_wiped_ = true; }
  void matchSize() override { is_wiped_ = true; }
  bool isClearable() override { return false; }

 private:
  template <typename T>
  T parameter(const std::string& name, const T& otherwise) {
    const std::shared_ptr<rclcpp_lifecycle::LifecycleNode> node = node_.lock();
    if (!node->has_parameter(getFullName(name))) {  // it has if Nav2 is configured a second time
      node->declare_parameter(getFullName(name), rclcpp::ParameterValue(otherwise));
    }
    return node->get_parameter(getFullName(name)).get_value<T>();
  }

  Pose costmap_in(const std::string& frame) const {
    const std::string own = layered_costmap_->getGlobalFrameID();
    if (frame == own) return {};
    const auto transform = tf_->lookupTransform(frame, own, tf2::TimePointZero).transform;
    const auto& q = transform.rotation;
    const double yaw = std::atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y * q.y + q.z * q.z));
    return {{transform.translation.x, transform.translation.y}, std::polar(1.0, yaw)};
  }

  std::shared_ptr<Overlay> overlay_;
  rclcpp::Subscription<OccupancyGrid>::SharedPtr subscription_;
  std::atomic_bool is_wiped_{false};
};

}  // namespace trodden_nav2

PLUGINLIB_EXPORT_CLASS(trodden_nav2::CostLayer, nav2_costmap_2d::Layer)
