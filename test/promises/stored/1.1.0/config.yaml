version: 1
robot:
  radius: 0.17  # body radius about the axle's midpoint, m
  mass: 3.5  # total mass, kg
  wheel_radius: 0.035  # m
  track: 0.23  # distance between the wheels, m
  brush_width: 0.3  # roller width, m
  brush_depth: 0.06  # roller depth, m
  brush_offset: 0.05  # roller centre ahead of the axle, m
  max_speed: 0.5  # m/s
  max_reverse: 0.1  # for backing off a bump, an edge, a mover or the dock, m/s; 0 never reverses
  reverse_limit: 0.3  # the farthest that the base backs up at a time, m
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
  battery_minutes: 120.0  # a full battery at top speed; a simulated dock fills it in as long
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
  hazards: plain  # whose hazard topics the gate needs: create3, neato or roomba
  docking: plain  # whose base docks by itself, and tells so: create3 or roomba
  motors: plain  # whose topics switch the brush and the vacuum: roomba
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
  low_battery: 0.15  # share of a full charge to reach the dock with; with no dock, the job pauses
  waived: []  # hazard topics that the robot may drive without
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
  walls: 0.0  # the simulated walls stand up to this far off the map's, either way, m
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
  observation: fine  # `fine` says what each action would do; `team` adds the teammates, and `frontier` the frontiers; `map` is coarser; `classic` has no memory of swept floor
  sight: 1.0  # lidar ranges are clipped here, m
  near_cells: 11  # in `map`, the side of the near patch of unswept floor, in samples
  near_step: 0.085  # between its samples, m
  far_cells: 9  # in `map`, the side of the far patch, in samples
  far_step: 0.4  # between its samples, m
  rescaled: false  # in `classic`, near walls and the nearest piece of litter take most of the scale
  hold: 3  # steps for which each action is held
  actions: menu  # pick from set commands, or give two numbers
  sampled: false  # a job draws each action as training does, instead of taking the likeliest
  brake: true  # lower the speed where the lidar shows that the command would hit something
  brake_margin: 0.006  # gap that the brake keeps around the body, m
  corner_margin: 0.006  # more gap on a job, as a scan rounds corners off, m; not with `fine`
planner:
  width: 100  # sequences kept at each depth of the search
  depth: 20  # arcs in a sequence
  arc_seconds: 0.3  # length of an arc, rounded to whole holds
  arcs_driven: 1  # between searches
  discount: 0.96  # per arc
  border: 0.1  # cost of new border around unswept floor in a cluttered home, m^2 per m
  spacing: 0.04  # sequences that end this near each other count as one, m
  cells_merged: 2  # the search's cells are this many times 1.25 cm
  wall_gap: 0.01  # planned gap between the body and a wall, m
  litter_worth: 0.005  # of a piece, in m^2 of floor
  travel_below: 0.3  # below this share of the full sweeping rate, head for distant work
  pull: 0.5  # worth of heading there, as a share of the full sweeping rate
guided:
  width: 10  # sequences kept at each depth of the search
  depth: 20  # decisions in a sequence
  value_weight: 1.0  # of the network's value of what a sequence leaves for later
recovery:
  enabled: true  # the planner frees a stalled network, and gives up what it cannot reach itself
  patience: 2.0  # seconds without new floor, beyond the time to turn round and to travel
  dawdling: 0.15  # new floor expected in that time while a whole patch waits, m^2; not with `fine`
job:
  wait_seconds: 120.0  # with all else swept, wait at least this long for a shut door to open
  clean_freed_floor: true  # sweep where mapped furniture has gone; not for a map with walls painted in
  resume_hours: 12.0  # saved coverage is carried on for this long; then the floor is dirty again
  resume_charge: 0.9  # leave the dock again at this charge, or sooner if less will finish the job
  area_limit: 500.0  # a job with no map ends once it has swept this much, m^2
  distance_limit: 30.0  # and cleans no further than this from its start, in a straight line, m
  history_megabytes: 50.0  # of disk for past jobs; the oldest are deleted, and 0 keeps none
team:
  split: true  # each robot gets its own share of the floor; otherwise all choose from all that is left
  split_every: 20.0  # the floor that is left is split anew this often, s
  silent_after: 5.0  # a teammate that is not heard for this long has dropped out, s
train:
  algo: ppo  # `bc` and `iql` learn from `data` alone
  data: []  # folders of Minari data sets, for `bc` and `iql`
  world: twin  # where experience comes from
  minutes: 0.0  # wall-clock budget; 0 for none
  steps: 10000  # budget in steps of 0.1 s, over all robots; 0 for none
  seed: 0  # seeds the network, the scenes and the episodes
  map: ''  # train on this ROS map, or this folder of maps, instead of generated scenes
  start_from: auto  # a policy file, `pretrained` or `nothing`; `auto` is `pretrained` for a map or another robot, if it fits
  scenes: 2  # generated scenes to train in
  home_share: 0.0  # share of those scenes that are whole homes
  lived_in_share: 0.125  # share of them that have doors, low obstacles, drops and movers, in the twin
  swept_share: 0.0  # share of the jobs that start on floor which is partly swept already
  unmapped: false  # the twin's robots have no map, and find the floor as they go; for PPO
  goals: []  # coverage goals for PPO to share out among the twin's robots
  bases: 0  # other bases to draw, with their own size, speed, roller, lidar and delay; for PPO
  bases_share: 0.35  # share of the twin's robots and scenes that those get
  pose_error: 0.02  # half the twin's episodes have a wandering pose error of up to this, m
  robots: 2  # robots in the twin; the other worlds have one
  team_size: 1  # so many of them clean one scene together; for PPO
  team_spirit: 0.5  # share of a robot's reward that is its team's mean, and not its own
  rollout: 16  # decisions per robot and iteration in the twin
  solo_rollout: 8  # decisions per iteration in the other worlds
  hidden: [8, 8]  # widths of the hidden layers
  network: ''  # FILE.py:NAME, which builds hidden layers of your own in place of those
  activation: relu  # of the hidden layers
  shared_trunk: true  # actor and critic share the hidden layers
  mirrored: true  # the network treats left and right alike; for the observation `fine` with a menu
  optimizer: muon  # `muon` orthogonalises hidden layers' updates
  epochs: 1  # passes over each rollout
  minibatch: 128  # decisions per gradient step
  learning_rate: 0.004  # at the start
  tuning_rate: 0.001  # in its place, when starting from a trained policy
  anneal: true  # learning rate and entropy bonus fall to 0 over the budget
  discount: 0.96  # per decision
  gae_lambda: 0.6  # of generalised advantage estimation
  clip: 0.2  # PPO's limit on the probability ratio
  entropy: 0.01  # weight of the entropy bonus
  value_weight: 2.0  # weight of the critic's loss
  max_grad_norm: 0.5  # gradients are scaled down to this norm
  precision: auto  # `auto`: bfloat16 where fast
  device: cpu  # where the network runs
  threads: 1  # 0 for every core
  check_at: 0.0  # share of the budget at which the network is given a quick score; 0 for never
  least_score: 0.0  # the run ends there if that score is lower
  checkpoint_seconds: 30.0  # between checkpoints
  eval_episodes: 0  # in the closing evaluation
  eval_world: bullet  # where that takes place
  note: "größe: #1"  # your own words on the run, for reports
grpo:
  size: 8  # rollouts in a group
  groups: 128  # per iteration; `train.robots` branches run at once
  horizon: 8  # decisions in a rollout; 0 for whole episodes
  credit: rest  # a decision earns the return after it, or all
  scale: group  # whose spread is the unit of advantage
  bootstrap: false  # a critic values what follows the horizon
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
  sureness: 0.0  # no rule cuts unless the rollout trails by this many deviations of the luck to come
  checks: 3  # evenly spaced points at which value, rank and gap are judged
  grace: 0.05  # share of the horizon in which no rule acts
  spared: 0.05  # random share that is never cut, besides one rollout of each group
  completion: penalty  # `value` takes over as the critic warms
  penalty: 0.25  # per decision left, in deviations of a decision's reward
  value_penalty: 0.05  # the same, charged on top of the value
  warmup: 50  # iterations for which the critic is cold
offline:
  best_share: 1.0  # learn only from this share of the episodes, those with the highest returns
  favour: 0.0  # an episode that earned nothing is drawn about exp(this) times less often than a good one
  expectile: 0.7  # of IQL's value: 0.5 is the data's mean, and nearer 1 is nearer its best
  sharpness: 1.5  # IQL weighs a decision by exp(this x its advantage, in standard deviations)
