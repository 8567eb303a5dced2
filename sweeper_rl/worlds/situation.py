"""How a scenario unfolds around one robot. Both simulators run this."""

import math

from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Floats, Record
from sweeper_rl.worlds.body import STANDING_EFFORT, halt, report_motion
from sweeper_rl.worlds.props import MAX_MOVERS, OWN_CHARGE, Props, contains, distance_to, has_bit, is_near

CLIFF_BEARINGS = tuple(math.radians(degrees) for degrees in (0, 30, -30, 65, -65))  # of the sensors
CLIFF_INSET = 0.01  # m from the body's rim to each of them
COURTESY = 0.05  # m short of the robot at which a mover waits
STRIDE_SHARES = (1.0, 0.5, 0.25, 0.125)  # of a full step, which a mover tries in turn
ROOM_TO_APPEAR = 0.02  # m between the body and an obstacle that is due
PRESSING = 0.005  # m from the body, within which an obstacle counts as what pressed the bumper
CONTACTS_REACH, CONTACTS_TURN = 0.03, 0.15  # m and rad from the dock's pose, within which the battery charges
ROUNDING = 1e-6  # s; a clock that adds up steps falls just short of a round time


@kernel
def begin(situation: Record, body: Record, props: Props) -> None:
    """Set things as they are at the start, around a body that has been placed."""
    header = props.headers[body.site]
    situation.present = situation.touched = 0
    situation.carried = situation.was_carried = situation.fell = False
    for k in range(MAX_MOVERS):
        situation.walked[k] = situation.rest[k] = situation.places[k, 0] = situation.places[k, 1] = 0.0
    if not header.in_use:
        return
    for k in range(header.movers):
        situation.places[k, 0], situation.places[k, 1] = _place_at(props.corners, props.movers[body.site, k], 0.0)
    for k in range(header.obstacles):
        if props.obstacles[body.site, k].since == 0:
            situation.present |= 1 << k
    if header.battery != OWN_CHARGE:
        body.charge = header.battery


@kernel
def unfold(situation: Record, body: Record, frame: Record, robot: Record, props: Props) -> None:
    """After each step of the robot's: note what it met, and then let the home move on."""
    header = props.headers[body.site]
    situation.touched = 0
    for k in range(header.obstacles):
        if frame.bumper and has_bit(situation.present, k):
            reach = robot.radius + PRESSING
            if distance_to(props.corners, props.obstacles[body.site, k], body.x, body.y, reach) < reach:
                situation.touched |= 1 << k
        _come_or_go(situation, body, robot, props, k)
    if is_over_drop(props, body.site, body.x, body.y):
        situation.fell = True
    for k in range(header.movers):
        _walk(situation, body, robot, props, k)
    frame.charging = is_on_contacts(props, body.site, body.x, body.y, body.yaw)
    if frame.charging:  # the dock also feeds what a standing robot draws
        body.charge = min(body.charge + (1 + STANDING_EFFORT) * STEP / (60 * robot.battery_minutes), 1.0)


@kernel
def is_on_contacts(props: Props, site: int, x: float, y: float, yaw: float) -> bool:
    header = props.headers[site]
    turned = (yaw - header.dock[2] + math.pi) % math.tau - math.pi
    is_close = math.hypot(x - header.dock[0], y - header.dock[1]) <= CONTACTS_REACH
    return bool(header.has_dock and is_close and abs(turned) <= CONTACTS_TURN)


@kernel
def is_over_drop(props: Props, site: int, x: float, y: float) -> bool:
    for k in range(props.headers[site].drops):
        if contains(props.corners, props.drops[site, k], x, y):
            return True
    return False


@kernel
def is_near_drop(props: Props, site: int, x: float, y: float, reach: float) -> bool:
    for k in range(props.headers[site].drops):
        if is_near(props.drops[site, k], x, y, reach):
            return True
    return False


@kernel
def sees_no_floor(props: Props, site: int, radius: float, x: float, y: float, yaw: float) -> bool:
    """Whether any cliff sensor of a body at this pose is over a drop."""
    out = radius - CLIFF_INSET
    if not is_near_drop(props, site, x, y, out):
        return False
    for bearing in CLIFF_BEARINGS:
        if is_over_drop(props, site, x + out * math.cos(yaw + bearing), y + out * math.sin(yaw + bearing)):
            return True
    return False


@kernel
def carry_if_due(situation: Record, body: Record, frame: Record, robot: Record, noise: Record, props: Props) -> bool:
    """Spend this step off the floor, if its time has come and the place is clear. No sensor tells of it."""
    header = props.headers[body.site]
    x, y, yaw = header.carry_to[0], header.carry_to[1], header.carry_to[2]
    is_due = body.t + STEP + ROUNDING >= header.carry_at and not situation.was_carried
    situation.carried = is_due and _is_clear(situation, props, body.site, x, y, robot.radius)
    if not situation.carried:
        return False
    situation.was_carried = True
    halt(body)
    body.x, body.y, body.yaw = x, y, yaw  # before the frame is filled, so that it shows no motion
    report_motion(body, frame, robot, noise, x, y, yaw, 0.0, 0.0)
    return True


@kernel
def _is_clear(situation: Record, props: Props, site: int, x: float, y: float, radius: float) -> bool:
    for k in range(props.headers[site].movers):
        if math.hypot(situation.places[k, 0] - x, situation.places[k, 1] - y) < radius + props.movers[site, k].radius:
            return False
    for k in range(props.headers[site].obstacles):
        if has_bit(situation.present, k):
            if distance_to(props.corners, props.obstacles[site, k], x, y, radius) < radius:
                return False
    return True


@kernel
def _come_or_go(situation: Record, body: Record, robot: Record, props: Props, k: int) -> None:
    """An obstacle that is due waits until the robot has left its place."""
    shape = props.obstacles[body.site, k]
    if not shape.since <= body.t + ROUNDING < shape.until:
        situation.present &= ~(1 << k)
    elif not has_bit(situation.present, k):
        room = robot.radius + ROOM_TO_APPEAR
        if distance_to(props.corners, shape, body.x, body.y, room) >= room:
            situation.present |= 1 << k


@kernel
def _walk(situation: Record, body: Record, robot: Record, props: Props, k: int) -> None:
    mover = props.movers[body.site, k]
    if situation.rest[k] > ROUNDING:
        situation.rest[k] -= STEP
        return
    leg_end = mover.length if situation.walked[k] < mover.length else 2 * mover.length
    for share in STRIDE_SHARES:
        walked = min(situation.walked[k] + share * mover.speed * STEP, leg_end)
        x, y = _place_at(props.corners, mover, min(walked, 2 * mover.length - walked))
        if not _is_in_the_way(situation, body, robot, props, k, x, y):
            situation.places[k, 0], situation.places[k, 1] = x, y
            situation.walked[k] = walked if walked < 2 * mover.length else 0.0
            situation.rest[k] = mover.pause if walked == leg_end else 0.0
            return


@kernel
def _is_in_the_way(situation: Record, body: Record, robot: Record, props: Props, k: int, x: float, y: float) -> bool:
    """Whether the robot, or a door that is shut for now, keeps a mover from stepping to (x, y). It may walk away."""
    radius = props.movers[body.site, k].radius
    from_x, from_y = situation.places[k, 0], situation.places[k, 1]
    square = (x - body.x) ** 2 + (y - body.y) ** 2
    if square < (radius + robot.radius + COURTESY) ** 2 and square < (from_x - body.x) ** 2 + (from_y - body.y) ** 2:
        return True
    for other in range(props.headers[body.site].obstacles):
        shape = props.obstacles[body.site, other]
        comes_and_goes = shape.since > 0 or shape.until < math.inf
        if comes_and_goes and not shape.low and has_bit(situation.present, other):
            gap = distance_to(props.corners, shape, x, y, radius)
            if gap < radius and gap < distance_to(props.corners, shape, from_x, from_y, radius):
                return True
    return False


@kernel
def _place_at(corners: Floats, mover: Record, along: float) -> tuple[float, float]:
    """`along` is in metres from the path's first point."""
    last = mover.first + mover.count - 1
    for row in range(mover.first, last):
        dx, dy = corners[row + 1, 0] - corners[row, 0], corners[row + 1, 1] - corners[row, 1]
        length = math.sqrt(dx * dx + dy * dy)
        if along < length:
            return corners[row, 0] + dx * along / length, corners[row, 1] + dy * along / length
        along -= length
    return corners[last, 0], corners[last, 1]
