# The robot of the benchmarks and of urdf/sweeper.urdf. Copy this file for a base of your own.
version: 1
robot:
  radius: 0.17
  mass: 3.5
  wheel_radius: 0.035
  track: 0.23
  brush_width: 0.30
  brush_depth: 0.06
  brush_offset: 0.05
  max_speed: 0.5
  max_reverse: 0.1
  reverse_limit: 0.3
  max_turn: 1.0471975511965976
