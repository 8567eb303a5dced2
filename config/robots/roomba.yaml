# A Roomba 600 or Create 2 under the driver of AutonomyLab/create_robot.
# It has no lidar: give yours a mount in TF, and its place here.
# The driver turns the Roomba's own cliff reflex off, so only the gate stops it at a stair.
version: 1
robot:
  radius: 0.175
  mass: 3.5
  wheel_radius: 0.036
  track: 0.235
  brush_width: 0.18
  brush_offset: 0.0
  max_speed: 0.3  # it can do 0.5, but the driver reads its cliff sensors only ten times a second
  reverse_limit: 0.3  # the driver's full mode has no limit of its own, so this is the only one
  max_turn: 2.0
  max_wheel_speed: 0.5
  detect_range: 0
  pickup_sensor: false
base:
  hazards: roomba
  docking: roomba
  motors: roomba
