# A Neato under the driver of comprobo23/neato_packages, which holds the last command for ever.
# Its front is square, so the radius is to a front corner.
version: 1
robot:
  radius: 0.22
  mass: 4.0
  wheel_radius: 0.038
  track: 0.248
  brush_width: 0.27
  brush_offset: 0.11
  max_speed: 0.3
  reverse_limit: 0.3  # keep it over 0.06: from a bump, it must back up that far before its corners can swing round
  max_turn: 1.5
  max_wheel_speed: 0.3
  lidar_range: 5
  lidar_rate: 5
  lidar_x: -0.1016
  lidar_yaw: 3.1416
  detect_range: 0
  pickup_sensor: false
base:
  frame: base_link
  hazards: neato
