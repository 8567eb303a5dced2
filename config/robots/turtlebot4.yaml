# The standard TurtleBot 4 on Jazzy; on Humble, set base.stamped to false. Its base is a Create 3.
version: 1
robot:
  radius: 0.171
  mass: 3.9
  wheel_radius: 0.036
  track: 0.233
  max_speed: 0.306
  reverse_limit: 0.025  # iRobot promises an inch; with the base's safety_override at backup_only, use 0.3
  max_turn: 1.9
  max_wheel_speed: 0.306
  max_accel: 0.9
  max_turn_accel: 7.7
  lidar_range: 12
  lidar_rate: 7
  lidar_x: -0.04
  lidar_yaw: 1.5708
  detect_range: 0
  pickup_sensor: false
base:
  stamped: true
  odom_fused: true
  frame: base_link
  hazards: create3
  docking: create3
