// All that a planner must add: its model's name and its belief, on a topic pomdp/NAME/belief.

#include <chrono>

#include <rclcpp/rclcpp.hpp>
#include <sip_ros/msg/belief.hpp>

int main(int argc, char ** argv)
{
  rclcpp::init(argc, argv);
  auto node = rclcpp::Node::make_shared("planner");
  auto publisher = node->create_publisher<sip_ros::msg::Belief>("pomdp/junction/belief", 10);
  auto timer = node->create_wall_timer(
    std::chrono::milliseconds(100), [&] {
      sip_ros::msg::Belief belief;
      belief.model = "light";
      // `sip-ros check light` prints the order of the states. The car is at the line, and the light may be green.
      for (double ego : {0, 1, 0, 0}) {
        for (double light : {0.5, 0.5, 0.0}) {
          for (double oncoming : {0.7, 0.3}) {
            belief.probabilities.push_back(ego * light * oncoming);
          }
        }
      }
      publisher->publish(belief);
    });
  rclcpp::spin(node);
  rclcpp::shutdown();
}
