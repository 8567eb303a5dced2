version: 1
robot:
  radius: 0.17  # body radius about the axle's midpoint, m
  mass: 3.5  # total mass, kg
  wheel_radius: 0.035  # m
  track: 0.23  # distance between the wheels, m
  brush_width: 0.3  # roller width, m
  brush_depth: 0.06  # roller depth, m
  brush_offset: 0.05  # roller centre ahead of the axle, m
  max_speed: 0.5  # m/s; the robot never reverses
  max_turn: 1.0471975511965976  # rad/s
  max_wheel_speed: 10.0  # at the rim, where it keeps the base from both limits at once, m/s
  left_scale: 1.0  # the left wheel's true travel over what was commanded
  right_scale: 1.0  # the same for the right wheel
  track_scale: 1.0  # the effective track over `track`
  max_accel: 1.5  # the base's speed ramp, m/s^2
  max_turn_accel: 6.0  # the base's turn ramp, rad/s^2
  motor_torque: 0.4  # per wheel, N m
  delay: 0.02  # from command to first response, s
  lag: 0.04  # time constant of the wheel speed loop, s
  friction: 0.8  # wheel-floor friction coefficient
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
  battery_minutes: 120.0  # a full battery at top speed
base:
  cmd_topic: cmd_vel  # where the base takes commands
  stamped: false  # commands are TwistStamped, not Twist
  odom_topic: odom  # Odometry
  odom_fused: false  # odometry is fused with other sensors, so the wheel scales do not apply to it
  scan_topic: scan  # LaserScan
  imu_topic: imu  # Imu; optional
  battery_topic: battery_state  # BatteryState; optional
  battery_full: 1.0  # its `percentage` when full: 1 or 100
  pickup_topic: litter/removed  # PointStamped, one per piece removed
  frame: base_footprint  # the child of `odom` in TF, at the axle's midpoint
  hazards: plain  # a vendor's hazard messages to read
  urdf: ''  # a URDF that gives the geometry which the robot file leaves out, and the simulated shape
intervals:
  left_scale: []  # [low, high]; `noise.wheel_gain` comes on top
  right_scale: []  # the same
  track_scale: []  # [low, high]
  delay: []  # [low, high]; if empty, `noise.dynamics` applies
  lag: []  # the same
  max_accel: []  # the same
  max_turn_accel: []  # the same
  friction: []  # the same
safety:
  timeout: 0.4  # stop after this long without a command or a usable scan, s
  keep_off: 0.04  # the gate stops this far from what is not on the map, m
  headway: 1.0  # and slows so as to stay this many seconds from that point
  clock_offset: 0.5  # a real robot does not start if a sensor's stamps are further off, s
  lost_share: 0.3  # lost, when beams through mapped walls exceed this share of those that fit
  low_battery: 0.15  # share of a full charge at which the job pauses
noise:
  wheel_gain: 0.03  # each wheel's gain is off by up to this share
  dynamics: 0.25  # the twin varies delay, lag, ramps and friction by up to this share
  lidar: 0.01  # standard deviation, m
  odometry: 0.003  # standard deviation of each wheel's measured speed, m/s
  gyro: 0.01  # standard deviation, rad/s
  gyro_bias: 0.005  # standard deviation between episodes, rad/s
  accelerometer: 0.05  # standard deviation, m/s^2
  battery: 0.001  # standard deviation, share of a full charge
  litter: 0.01  # standard deviation of a reported piece's position, m
task:
  coverage_goal: 0.95  # share of the reachable floor to sweep
  coverage_margin: 0.002  # the robot aims this far above the goal
  max_steps: 150  # limit of a job in a room, in steps of 0.1 s
  time_allowance: 4.0  # limit of a job in a home, as a multiple of the ideal time
  litter_min: 10  # fewest pieces in a room
  litter_max: 30  # most pieces in a room
  detect_cooldown: 5.0  # before the same piece pays `detect` again, s
  sweep_cooldown: 5.0  # before the same piece pays `sweep` again, s
  streak_steps: 5  # steps in a row on litter or new floor that pay one `streak`
  loiter_steps: 150  # steps within 1 m of one spot before `loiter` charges
  progress_as_total: false  # pay `progress` as a running total, which rewards never finishing
  terms: ''  # a Python file of your own reward terms; `reward.NAME` weights its function NAME
reward:
  detect: 0.005  # per piece seen, with a cooldown
  sweep: 0.02  # per piece that the roller engages, with a cooldown
  remove: 0.1  # per piece removed
  new_cell: 0.05  # per 10 cm cell of new floor, by the share swept
  progress: 0.3  # times the share of the litter removed in this step
  streak: 0.01  # per run of steps on litter or new floor
  revisit: -0.001  # per swept cell that the roller enters anew
  collision: -0.25  # per step in contact
  time: -0.03  # per step
  complete: 3.0  # once, when the job is finished
  edge: 0.1  # per 20 cm by which the border of the unswept floor shrinks
  loiter: -0.01  # per step after staying too long within 1 m
  approach: 0.45  # per metre driven along the route to distant work
policy:
  observation: map  # `classic` has no memory of swept floor
  sight: 1.0  # lidar ranges are clipped here, m
  near_cells: 11  # side of the fine patch of unswept floor, in samples
  near_step: 0.085  # between its samples, m
  far_cells: 9  # side of the coarse patch, in samples
  far_step: 0.4  # between its samples, m
  hold: 3  # steps for which each action is held
  actions: menu  # pick from set commands, or give two numbers
  brake: true  # lower the speed where the lidar shows that the command would hit something
  brake_margin: 0.006  # gap that the brake keeps around the body, m
  corner_margin: 0.006  # more gap for a network outside training, as a scan rounds corners off, m
planner:
  width: 100  # sequences kept at each depth of the search
  depth: 20  # arcs in a sequence
  arc_seconds: 0.3  # length of an arc, rounded to whole holds
  arcs_driven: 1  # between searches
  discount: 0.985  # per arc
  border: 0.045  # cost of new border around unswept floor, m^2 per m
  spacing: 0.04  # sequences that end this near each other count as one, m
  cells_merged: 2  # the search's cells are this many times 1.25 cm
  wall_gap: 0.01  # planned gap between the body and a wall, m
  litter_worth: 0.005  # of a piece, in m^2 of floor
  travel_below: 0.3  # below this share of the full sweeping rate, head for distant work
  pull: 0.5  # worth of heading there, as a share of the full sweeping rate
recovery:
  enabled: true  # the planner frees a stalled network, and gives up what it cannot reach itself
  patience: 2.0  # seconds without new floor, beyond the time to turn round and to travel
  dawdling: 0.15  # new floor expected of the network in that time while a whole patch waits, m^2
train:
  algo: ppo  # `ppo` or `grpo`
  world: twin  # where experience comes from
  minutes: 0.0  # wall-clock budget; 0 for none
  steps: 10000  # budget in steps of 0.1 s, over all robots; 0 for none
  seed: 0  # seeds the network, the scenes and the episodes
  map: ''  # train on this ROS map instead of generated scenes
  start_from: auto  # a policy file, `pretrained` or `nothing`; `auto` is `pretrained` for a map or another robot, if it fits
  scenes: 2  # generated scenes to train in
  home_share: 0.0  # share of those scenes that are whole homes
  pose_error: 0.02  # half the twin's episodes have a wandering pose error of up to this, m
  robots: 2  # robots in the twin; the other worlds have one
  rollout: 16  # decisions per robot and iteration in the twin
  solo_rollout: 8  # decisions per iteration in the other worlds
  hidden: [8, 8]  # widths of the hidden layers
  activation: relu  # of the hidden layers
  shared_trunk: true  # actor and critic share the hidden layers
  optimizer: muon  # `muon` orthogonalises hidden layers' updates
  epochs: 1  # passes over each rollout
  minibatch: 128  # decisions per gradient step
  learning_rate: 0.004  # at the start
  tuning_rate: 0.001  # in its place, when starting from a trained policy
  anneal: true  # learning rate and entropy bonus fall to 0 over the budget
  discount: 0.98  # per decision
  gae_lambda: 0.75  # of generalised advantage estimation
  clip: 0.2  # PPO's limit on the probability ratio
  entropy: 0.01  # weight of the entropy bonus
  value_weight: 2.0  # weight of the critic's loss
  max_grad_norm: 0.5  # gradients are scaled down to this norm
  precision: auto  # `auto`: bfloat16 where fast
  device: cpu  # where the network runs
  threads: 1  # 0 for every core
  checkpoint_seconds: 30.0  # between checkpoints
  eval_episodes: 0  # in the closing evaluation
  eval_world: bullet  # where that takes place
  note: 'größe: #1'  # your own words on the run, for reports
grpo:
  size: 8  # rollouts in a group
  groups: 128  # per iteration; `train.robots` branches run at once
  horizon: 8  # decisions in a rollout; 0 for whole episodes
  credit: rest  # a decision earns the return after it, or all
  scale: group  # whose spread is the unit of advantage
stopping:
  catastrophe: false  # cut on a lasting `event`
  event: collision  # the reward term it marks
  events: 6.0  # how much of that term, without a break
  cost_anomaly: false  # cut on a reward far below the last 8, or on too high a cost in those
  deviations: 3.0  # how far below
  cost_limit: 4.0  # how high, as a multiple of the last batch's mean
  stalled: false  # cut when nothing is gained for `patience`, while others advance
  patience: 0.4  # share of the horizon
  low_value: false  # cut when the return so far plus the value is too low
  threshold: 0.7  # share of the last batch's mean return
  first_margin: 2.0  # below that, in deviations of the critic's error, at the start
  last_margin: 1.0  # and at the end of the budget
  group_rank: false  # cut the bottom share
  first_share: 0.1  # that share, over all checks, at the start
  last_share: 0.3  # and at the end of the budget
  group_gap: false  # cut when the return so far is `gap` below the mean
  gap: 0.8  # share of the mean's size
  against: group  # what rank and gap compare with
  checks: 3  # evenly spaced points at which value, rank and gap are judged
  grace: 0.05  # share of the horizon in which no rule acts
  spared: 0.05  # random share that is never cut, besides one rollout of each group
  completion: penalty  # `value` takes over as the critic warms
  penalty: 0.25  # per decision left, in deviations of a decision's reward
  value_penalty: 0.05  # the same, charged on top of the value
  warmup: 50  # iterations for which the critic is cold
