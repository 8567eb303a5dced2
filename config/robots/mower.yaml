# The robot of the suite `mowing`.
version: 1
robot:
  radius: 0.15
  brush_width: 0.30
  max_speed: 0.26
  max_turn: 1.0
