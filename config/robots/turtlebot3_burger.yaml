# TurtleBot3 Burger after Humble; on Humble, set base.stamped to false. It has no roller, so that size is a guess.
# The base holds its last command for ever: run the gate on the robot itself.
version: 1
robot:
  radius: 0.124
  mass: 1.0
  wheel_radius: 0.033
  track: 0.16
  brush_width: 0.22
  brush_offset: 0.03
  max_speed: 0.22
  reverse_limit: 0.3  # the base has no limit of its own
  max_turn: 2.84
  max_wheel_speed: 0.23
  lidar_range: 3.5
  lidar_rate: 5
  lidar_x: -0.032
  detect_range: 0
  pickup_sensor: false
base:
  stamped: true
  odom_fused: true
  battery_full: 100
