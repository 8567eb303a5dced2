version: 1
robot:
  radius: 0.17  # body radius about the axle's midpoint, m
  mass: 3.5  # total mass, kg
  wheel_radius: 0.035  # m
  track: 0.23  # distance between the wheels, m
  brush_width: 0.3  # roller width, m
  brush_depth: 0.06  # roller depth, m
  brush_offset: 0.05  # roller centre ahead of the axle, m
  max_speed: 0.49274  # m/s
  max_reverse: 0.1  # for backing off a bump, an edge, a mover or the dock, m/s; 0 never reverses
  reverse_limit: 0.3  # the farthest that the base backs up at a time, m
  max_turn: 0.95509  # rad/s
  max_wheel_speed: 10.0  # identifiable: false; at least 0.23
  left_scale: 0.94048  # fitted: 0.9354 to 0.9455
  right_scale: 1.0305  # fitted: 1.025 to 1.036
  track_scale: 1.0805  # fitted: 1.075 to 1.086
  max_accel: 1.4972  # fitted: 1.354 to 1.656
  max_turn_accel: 5.9913  # fitted: 5.421 to 6.622
  motor_torque: 0.4  # per wheel, N m
  delay: 0.12076  # fitted: 0.1104 to 0.1311
  lag: 0.039857  # fitted: 0.02985 to 0.04986
  friction: 0.8  # identifiable: false; at least 0.05
  lidar_beams: 360  # beams per scan
  lidar_range: 4.0  # m
  lidar_rate: 10.0  # scans per second
  lidar_x: 0.0  # the lidar's place ahead of the axle, m; a mount in /tf_static wins
  lidar_y: 0.0  # and to the left, m
  lidar_yaw: 0.0  # where its angle 0 points, rad
  lidar_flipped: false  # it hangs upside down
  detect_range: 2.0  # litter is seen this far, m; 0 for no detector
  pickup_probability: 0.95  # that a step under the roller removes a piece
  pickup_sensor: true  # the robot reports each piece that it engages and removes
  battery_minutes: 120.0  # a full battery at top speed; a simulated dock fills it in as long
intervals:
  left_scale: [0.93543, 0.94552]  # [low, high]; `noise.wheel_gain` comes on top
  right_scale: [1.0255, 1.0356]  # the same
  track_scale: [1.0755, 1.0856]  # [low, high]
  delay: [0.11043, 0.1311]  # [low, high]; if empty, `noise.dynamics` applies
  lag: [0.029852, 0.049862]  # the same
  max_accel: [1.3537, 1.6558]  # the same
  max_turn_accel: [5.4209, 6.6218]  # the same
