# iRobot Create 3. It has no lidar: give yours a mount in TF, and its place here.
version: 1
robot:
  radius: 0.171
  wheel_radius: 0.036
  track: 0.233
  max_speed: 0.306
  reverse_limit: 0.025  # iRobot promises an inch; with the base's safety_override at backup_only, use 0.3
  max_turn: 1.9
  max_wheel_speed: 0.306
  max_accel: 0.9
  max_turn_accel: 7.7
  detect_range: 0
  pickup_sensor: false
base:
  odom_fused: true
  frame: base_link
  hazards: create3
  docking: create3
