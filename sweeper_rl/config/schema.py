"""Every setting, with its default, limits and meaning. The defaults are the preset `default`."""

import re
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, model_validator

from sweeper_rl.config.learning import Groups, Offline, Stopping, Train
from sweeper_rl.config.section import Count, Interval, Listed, Real, RosName, Section, Weight, Word, key

CONFIG_VERSION = 1
Vendor = Literal["plain", "create3", "neato", "roomba"]
Docking = Literal["plain", "create3", "roomba"]
Motors = Literal["plain", "roomba"]
HazardTopic = Literal["bumper", "cliff", "wheel_drop", "hazard_detection", "bump", "wheeldrop"]


class Robot(Section):
    """The base and its sensors. The defaults are the reference robot. Limits are of its true motion."""

    radius: Real = key(0.17, "body radius about the axle's midpoint, m", 0.05, 0.6)
    mass: Real = key(3.5, "total mass, kg", 0.5, 100)
    wheel_radius: Real = key(0.035, "m", 0.02, 0.2)
    track: Real = key(0.23, "distance between the wheels, m", 0.05, 1.2)
    brush_width: Real = key(0.30, "roller width, m", 0.05, 1.2)
    brush_depth: Real = key(0.06, "roller depth, m", 0.02, 0.6)
    brush_offset: Real = key(0.05, "roller centre ahead of the axle, m", -0.6, 0.6)
    max_speed: Real = key(0.5, "m/s", 0.05, 1.5)
    max_reverse: Real = key(0.1, "for backing off a bump, an edge, a mover or the dock, m/s; 0 never reverses", 0, 0.1)
    reverse_limit: Real = key(0.3, "the farthest that the base backs up at a time, m", 0, 1)
    max_turn: Real = key(1.0471975511965976, "rad/s", 0.1, 4)
    max_wheel_speed: Real = key(10.0, "at the rim, where it keeps the base from both limits at once, m/s", 0.05, 10)
    left_scale: Real = key(1.0, "the left wheel's true travel over what was commanded", 0.3, 3)
    right_scale: Real = key(1.0, "the same for the right wheel", 0.3, 3)
    track_scale: Real = key(1.0, "the effective track over `track`", 0.3, 3)
    max_accel: Real = key(1.5, "the base's speed ramp, m/s^2", 0.1, 50)
    max_turn_accel: Real = key(6.0, "the base's turn ramp, rad/s^2", 0.5, 300)
    motor_torque: Real = key(0.4, "per wheel, N m", 0.01, 50)
    delay: Real = key(0.02, "from command to first response, s", 0, 0.7)
    lag: Real = key(0.04, "time constant of the wheel speed loop, s", 0, 1)
    friction: Real = key(0.8, "wheel-floor friction coefficient", 0.05, 2)
    lidar_beams: Count = key(360, "beams per scan", 64, 4000)
    lidar_range: Real = key(4.0, "m", 1, 30)
    lidar_rate: Real = key(10.0, "scans per second", 2.5, 100)
    lidar_x: Real = key(0.0, "the lidar's place ahead of the axle, m; a mount in /tf_static wins", -0.6, 0.6)
    lidar_y: Real = key(0.0, "and to the left, m", -0.6, 0.6)
    lidar_yaw: Real = key(0.0, "where its angle 0 points, rad", -7, 7)
    lidar_flipped: bool = key(False, "it hangs upside down")
    detect_range: Real = key(2.0, "litter is seen this far, m; 0 for no detector", 0, 10)
    pickup_probability: Real = key(0.95, "that a step under the roller removes a piece", 0, 1)
    pickup_sensor: bool = key(True, "the robot reports each piece that it engages and removes")
    battery_minutes: Real = key(120.0, "a full battery at top speed; a simulated dock fills it in as long", 1, 10_000)

    @model_validator(mode="after")
    def _wheels_fit(self) -> "Robot":
        if self.track >= 2 * self.radius:
            raise ValueError("track should be less than twice the radius, so that the wheels are inside the body")
        if self.wheel_radius > self.radius:
            raise ValueError("wheel_radius should not be above radius, or the wheels would be larger than the body")
        return self


class Base(Section):
    """How the base's drivers speak. The defaults are the simulator's."""

    cmd_topic: RosName = key("cmd_vel", "where the base takes commands")
    stamped: bool = key(False, "commands are TwistStamped, not Twist")
    odom_topic: RosName = key("odom", "Odometry")
    odom_fused: bool = key(False, "odometry is fused with other sensors, so the wheel scales do not apply to it")
    scan_topic: RosName = key("scan", "LaserScan")
    imu_topic: RosName = key("imu", "Imu; optional")
    battery_topic: RosName = key("battery_state", "BatteryState; optional")
    battery_full: Real = key(1.0, "its `percentage` when full: 1 or 100", 0.01, 1000)
    pickup_topic: RosName = key("litter/removed", "PointStamped, one per piece removed")
    frame: str = key("base_footprint", "the child of `odom` in TF, at the axle's midpoint")
    hazards: Annotated[Vendor, Word] = key("plain", "whose hazard topics the gate needs: create3, neato or roomba")
    docking: Annotated[Docking, Word] = key("plain", "whose base docks by itself, and tells so: create3 or roomba")
    motors: Annotated[Motors, Word] = key("plain", "whose topics switch the brush and the vacuum: roomba")
    urdf: str = key("", "a URDF that gives the geometry which the robot file leaves out, and the simulated shape")


class Intervals(Section):
    """Where the robot's true values lie, as `sweeper identify` finds them. The twin draws each episode from these."""

    left_scale: Interval = key((), "[low, high]; `noise.wheel_gain` comes on top")
    right_scale: Interval = key((), "the same")
    track_scale: Interval = key((), "[low, high]")
    delay: Interval = key((), "[low, high]; if empty, `noise.dynamics` applies")
    lag: Interval = key((), "the same")
    max_accel: Interval = key((), "the same")
    max_turn_accel: Interval = key((), "the same")
    friction: Interval = key((), "the same")


class Safety(Section):
    """When the gate and the policy node stop the robot."""

    timeout: Real = key(0.4, "stop after this long without a command or a usable scan, s", 0.1, 10)
    keep_off: Real = key(0.04, "the gate stops this far from what is not on the map, m", 0, 1)
    headway: Real = key(1.0, "and slows so as to stay this many seconds from that point", 0.1, 10)
    clock_offset: Real = key(0.5, "a real robot does not start if a sensor's stamps are further off, s", 0.05, 1e9)
    lost_share: Real = key(0.3, "lost, when beams through mapped walls exceed this share of those that fit", 0, 100)
    low_battery: Real = key(0.15, "share of a full charge to reach the dock with; with no dock, the job pauses", 0, 1)
    waived: Annotated[tuple[HazardTopic, ...], Listed] = key((), "hazard topics that the robot may drive without")


class Noise(Section):
    """How simulated episodes differ from the ideal robot."""

    wheel_gain: Real = key(0.03, "each wheel's gain is off by up to this share", 0, 0.3)
    dynamics: Real = key(0.25, "the twin varies delay, lag, ramps and friction by up to this share", 0, 0.5)
    lidar: Real = key(0.01, "standard deviation, m", 0, 0.2)
    odometry: Real = key(0.003, "standard deviation of each wheel's measured speed, m/s", 0, 0.2)
    gyro: Real = key(0.01, "standard deviation, rad/s", 0, 1)
    gyro_bias: Real = key(0.005, "standard deviation between episodes, rad/s", 0, 1)
    accelerometer: Real = key(0.05, "standard deviation, m/s^2", 0, 5)
    battery: Real = key(0.001, "standard deviation, share of a full charge", 0, 0.2)
    litter: Real = key(0.01, "standard deviation of a reported piece's position, m", 0, 0.03)
    walls: Real = key(0.0, "the simulated walls stand up to this far off the map's, either way, m", 0, 0.1)


class Task(Section):
    """What the job is, and when its events count."""

    coverage_goal: Real = key(0.95, "share of the reachable floor to sweep", 0.01, 1)
    coverage_margin: Real = key(0.002, "the robot aims this far above the goal", 0, 0.2)
    max_steps: Count = key(3000, "limit of a job in a room, in steps of 0.1 s", 1, 10**7)
    time_allowance: Real = key(4.0, "limit of a job in a home, as a multiple of the ideal time", 0.01, 100)
    litter_min: Count = key(10, "fewest pieces in a room", 0, 32)
    litter_max: Count = key(30, "most pieces in a room", 0, 32)
    detect_cooldown: Real = key(5.0, "before the same piece pays `detect` again, s", 0, 1e6)
    sweep_cooldown: Real = key(5.0, "before the same piece pays `sweep` again, s", 0, 1e6)
    streak_steps: Count = key(5, "steps in a row on litter or new floor that pay one `streak`", 1, 1000)
    loiter_steps: Count = key(150, "steps within 1 m of one spot before `loiter` charges", 1, 10**6)
    progress_as_total: bool = key(False, "pay `progress` as a running total, which rewards never finishing")
    terms: str = key("", "a Python file of your own reward terms; `reward.NAME` weights its function NAME")

    @property
    def aim(self) -> float:
        """The share of the floor at which the robot stops."""
        return min(self.coverage_goal + self.coverage_margin, 1.0)

    @model_validator(mode="after")
    def _litter_in_order(self) -> "Task":
        if self.litter_min > self.litter_max:
            raise ValueError("litter_min should not be above litter_max")
        return self


class Reward(Section):
    """The signed amount paid per event. Every weight can change while training runs."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Weight] = Field(init=False)  # the user's own terms

    detect: Weight = key(0.005, "per piece seen, with a cooldown")
    sweep: Weight = key(0.02, "per piece that the roller engages, with a cooldown")
    remove: Weight = key(0.1, "per piece removed")
    new_cell: Weight = key(0.05, "per 10 cm cell of new floor, by the share swept")
    progress: Weight = key(0.3, "times the share of the litter removed in this step")
    streak: Weight = key(0.01, "per run of steps on litter or new floor")
    revisit: Weight = key(-0.001, "per swept cell that the roller enters anew")
    collision: Weight = key(-0.25, "per step in contact")
    time: Weight = key(-0.03, "per step")
    complete: Weight = key(3.0, "once, when the job is finished")
    edge: Weight = key(0.1, "per 20 cm by which the border of the unswept floor shrinks")
    loiter: Weight = key(-0.01, "per step after staying too long within 1 m")
    approach: Weight = key(0.45, "per metre driven along the route to distant work")


class Policy(Section):
    """What a policy sees and how it acts. A policy file carries its own copy."""

    observation: Annotated[Literal["fine", "team", "frontier", "map", "classic"], Word] = key(
        "fine",
        "`fine` says what each action would do; `team` adds the teammates, and `frontier` the frontiers; "
        "`map` is coarser; `classic` has no memory of swept floor",
    )
    sight: Real = key(1.0, "lidar ranges are clipped here, m", 0.7, 30)
    near_cells: Count = key(11, "in `map`, the side of the near patch of unswept floor, in samples", 1, 31)
    near_step: Real = key(0.085, "between its samples, m", 0.02, 1)
    far_cells: Count = key(9, "in `map`, the side of the far patch, in samples", 1, 31)
    far_step: Real = key(0.4, "between its samples, m", 0.1, 3)
    rescaled: bool = key(False, "in `classic`, near walls and the nearest piece of litter take most of the scale")
    hold: Count = key(3, "steps for which each action is held", 1, 10)
    actions: Annotated[Literal["menu", "gaussian"], Word] = key("menu", "pick from set commands, or give two numbers")
    sampled: bool = key(False, "a job draws each action as training does, instead of taking the likeliest")
    brake: bool = key(True, "lower the speed where the lidar shows that the command would hit something")
    brake_margin: Real = key(0.006, "gap that the brake keeps around the body, m", 0, 0.3)
    corner_margin: Real = key(0.006, "more gap on a job, as a scan rounds corners off, m; not with `fine`", 0, 0.3)

    @property
    def is_fine(self) -> bool:
        """Whether the observation holds all of `fine`."""
        return self.observation in ("fine", "team", "frontier")


class Planner(Section):
    """The classical planner, which is also what recovery drives with."""

    width: Count = key(100, "sequences kept at each depth of the search", 2, 5000)
    depth: Count = key(20, "arcs in a sequence", 1, 60)
    arc_seconds: Real = key(0.3, "length of an arc, rounded to whole holds", 0.1, 3)
    arcs_driven: Count = key(1, "between searches", 1, 10)
    discount: Real = key(0.96, "per arc", 0.1, 1)
    border: Real = key(0.1, "cost of new border around unswept floor in a cluttered home, m^2 per m", 0, 1)
    spacing: Real = key(0.04, "sequences that end this near each other count as one, m", 0.005, 1)
    cells_merged: Count = key(2, "the search's cells are this many times 1.25 cm", 1, 8)
    wall_gap: Real = key(0.01, "planned gap between the body and a wall, m", 0, 0.3)
    litter_worth: Real = key(0.005, "of a piece, in m^2 of floor", 0, 10)
    travel_below: Real = key(0.3, "below this share of the full sweeping rate, head for distant work", 0, 1)
    pull: Real = key(0.5, "worth of heading there, as a share of the full sweeping rate", 0.01, 10)


class Guided(Section):
    """The search that the network guides. Its time grows with width times depth."""

    width: Count = key(10, "sequences kept at each depth of the search", 1, 200)
    depth: Count = key(20, "decisions in a sequence", 1, 60)
    value_weight: Real = key(1.0, "of the network's value of what a sequence leaves for later", 0, 2)


class Recovery(Section):
    """What happens when the robot gets nowhere."""

    enabled: bool = key(True, "the planner frees a stalled network, and gives up what it cannot reach itself")
    patience: Real = key(2.0, "seconds without new floor, beyond the time to turn round and to travel", 0, 600)
    dawdling: Real = key(0.15, "new floor expected in that time while a whole patch waits, m^2; not with `fine`", 0, 10)


class Job(Section):
    """Whole cleaning jobs."""

    wait_seconds: Real = key(120.0, "with all else swept, wait at least this long for a shut door to open", 0, 1e5)
    clean_freed_floor: bool = key(True, "sweep where mapped furniture has gone; not for a map with walls painted in")
    resume_hours: Real = key(12.0, "saved coverage is carried on for this long; then the floor is dirty again", 0, 1e6)
    resume_charge: Real = key(0.9, "leave the dock again at this charge, or sooner if less will finish the job", 0.2, 1)
    area_limit: Real = key(500.0, "a job with no map ends once it has swept this much, m^2", 1, 1e4)
    distance_limit: Real = key(30.0, "and cleans no further than this from its start, in a straight line, m", 1, 100)
    history_megabytes: Real = key(50.0, "of disk for past jobs; the oldest are deleted, and 0 keeps none", 0, 1e5)


class Team(Section):
    """Several robots on one floor."""

    split: bool = key(True, "each robot gets its own share of the floor; otherwise all choose from all that is left")
    split_every: Real = key(20.0, "the floor that is left is split anew this often, s", 2, 1e6)
    silent_after: Real = key(5.0, "a teammate that is not heard for this long has dropped out, s", 1, 600)


class Config(Section):
    robot: Robot = Robot()
    base: Base = Base()
    intervals: Intervals = Intervals()
    safety: Safety = Safety()
    noise: Noise = Noise()
    task: Task = Task()
    reward: Reward = Reward()
    policy: Policy = Policy()
    planner: Planner = Planner()
    guided: Guided = Guided()
    recovery: Recovery = Recovery()
    job: Job = Job()
    team: Team = Team()
    train: Train = Train()
    grpo: Groups = Groups()
    stopping: Stopping = Stopping()
    offline: Offline = Offline()

    @model_validator(mode="after")
    def _intervals_are_possible(self) -> "Config":
        for name, ends in self.intervals:
            low, high = limits(name)
            if not all(low <= end <= high for end in ends):
                raise ValueError(f"intervals.{name} should lie between {low} and {high}")
        return self

    @model_validator(mode="after")
    def _own_terms_are_named_well(self) -> "Config":
        for name in self.reward.model_extra or ():
            if not self.task.terms:
                raise ValueError(f"reward.{name} is not built in, so task.terms should name its file")
            if name == "stamp" or not re.fullmatch(r"[a-z](_?[a-z0-9])*", name):  # it names a topic too
                raise ValueError(f"reward.{name} should have another name, of a to z, digits and single underscores")
        return self

    @model_validator(mode="after")
    def _the_algorithm_fits(self) -> "Config":
        train, stopping = self.train, self.stopping
        if train.algo == "ppo" and (stopping.group_rank or stopping.group_gap) and stopping.against == "group":
            raise ValueError("stopping.against should be last_batch for rank and gap, as PPO has no groups")
        if train.algo == "grpo" and train.world != "twin":
            raise ValueError("train.world should be twin for GRPO, as no other world can branch from a state")
        if train.algo == "grpo" and train.robots < self.grpo.size:
            raise ValueError("train.robots should be at least grpo.size")
        if (train.goals or train.bases) and (train.algo, train.world) != ("ppo", "twin"):
            raise ValueError("train.goals and train.bases should be empty and 0, as only PPO in the twin has them")
        if train.team_size > 1 and ((train.algo, train.world) != ("ppo", "twin") or stopping.rules):
            raise ValueError(
                "train.team_size should be 1, as only PPO in the twin, with no stopping rule, trains teams"
            )
        if train.unmapped and ((train.algo, train.world, train.team_size) != ("ppo", "twin", 1) or stopping.rules):
            raise ValueError(
                "train.unmapped should be false, as only PPO in the twin, with no team and no stopping rule, explores"
            )
        if train.is_offline and (stopping.rules or train.world == "ros"):
            raise ValueError(f"{train.algo} drives no robot, so it should have no stopping rule and not the world ros")
        if stopping.needs_critic and not train.value_weight:
            raise ValueError("train.value_weight should be above 0, as these stopping settings need the critic")
        return self


def limits(name: str) -> tuple[float, float]:
    """Of one of the robot's numbers."""
    low, high = Robot.model_fields[name].metadata[:2]
    return float(low.ge), float(high.le)


_LIVE_TRAIN = "minutes steps learning_rate tuning_rate entropy clip epochs discount gae_lambda"
_LIVE_TRAIN += " checkpoint_seconds eval_episodes eval_world note least_score"


def is_live(name: str) -> bool:
    """Whether a key may change while training runs, or when it resumes."""
    section, _, field = name.partition(".")
    return section in ("reward", "stopping") or (section == "train" and field in _LIVE_TRAIN.split())
