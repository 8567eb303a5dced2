"""How the twin's body and lidar meet a scenario's obstacles and movers. PyBullet has real bodies for them."""

import math

from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Record
from sweeper_rl.worlds.body import normal
from sweeper_rl.worlds.outline import NOISE_LEFT, SHORTFALL, SPACING, sector_of
from sweeper_rl.worlds.props import Props, edge_of, from_outline, has_bit, is_near


@kernel
def nearest_prop(
    situation: Record, props: Props, site: int, x: float, y: float, reach: float
) -> tuple[float, float, float]:
    """Distance to the nearest solid prop and the unit vector away from it, or `reach` and zeros for none that near."""
    header = props.headers[site]
    best = reach
    out_x = out_y = 0.0
    for k in range(header.obstacles):
        shape = props.obstacles[site, k]
        if has_bit(situation.present, k) and is_near(shape, x, y, reach):
            dx, dy = from_outline(props.corners, shape, x, y)
            distance = math.sqrt(dx * dx + dy * dy)
            if 0 < distance < best:
                best = distance
                out_x, out_y = dx / distance, dy / distance
    for k in range(header.movers):
        dx, dy = x - situation.places[k, 0], y - situation.places[k, 1]
        between_centres = math.sqrt(dx * dx + dy * dy)
        if between_centres > 0 and between_centres - props.movers[site, k].radius < best:
            best = between_centres - props.movers[site, k].radius
            out_x, out_y = dx / between_centres, dy / between_centres
    return best, out_x, out_y


@kernel
def scan_props(situation: Record, body: Record, frame: Record, props: Props, sight: float, noise: float) -> None:
    """Add what the lidar sees of the props to sectors that hold the walls already."""
    header = props.headers[body.site]
    for k in range(header.obstacles):
        shape = props.obstacles[body.site, k]
        if has_bit(situation.present, k) and not shape.low:
            scan_shape(body, frame, props, shape, sight, noise)
    for k in range(header.movers):
        radius = props.movers[body.site, k].radius
        scan_circle(body, frame, situation.places[k, 0], situation.places[k, 1], radius, sight, noise)


@kernel
def scan_shape(body: Record, frame: Record, props: Props, shape: Record, sight: float, noise: float) -> None:
    if not is_near(shape, body.x, body.y, sight):
        return
    cos, sin = math.cos(body.yaw), math.sin(body.yaw)
    error = _range_error(body, noise)
    for edge in range(shape.count):
        x, y, dx, dy = edge_of(props.corners, shape, edge)
        x, y = x - body.x, y - body.y
        length = max(math.sqrt(dx * dx + dy * dy), 1e-9)
        foot = -(x * dx + y * dy) / length  # m along the edge at which it passes nearest
        for point in range(int(max(foot - sight, 0.0) / SPACING), math.ceil(min(foot + sight, length) / SPACING)):
            share = point * SPACING / length
            to_x, to_y = x + share * dx, y + share * dy
            _add_return(frame, cos * to_x + sin * to_y, cos * to_y - sin * to_x, sight, error)


@kernel
def scan_circle(body: Record, frame: Record, x: float, y: float, radius: float, sight: float, noise: float) -> None:
    x, y = x - body.x, y - body.y
    distance = math.sqrt(x * x + y * y)
    if not radius < distance < sight + radius:
        return
    cos, sin = math.cos(body.yaw), math.sin(body.yaw)
    ahead, aside = (cos * x + sin * y) / distance, (cos * y - sin * x) / distance  # a unit vector to its centre
    error = _range_error(body, noise)
    points = math.ceil(radius / SPACING)
    for point in range(-points, points + 1):  # across its near half
        across = radius * point / points
        along = distance - math.sqrt(max(radius * radius - across * across, 0.0))
        _add_return(frame, along * ahead - across * aside, along * aside + across * ahead, sight, error)


@kernel
def _range_error(body: Record, noise: float) -> float:
    return noise * (NOISE_LEFT * normal(body) - SHORTFALL)


@kernel
def _add_return(frame: Record, ahead: float, aside: float, sight: float, error: float) -> None:
    distance = math.sqrt(ahead * ahead + aside * aside)
    if not 0 < distance < sight:
        return
    sector = sector_of(ahead, aside)
    if distance + error < frame.ranges[sector]:
        scale = 1 + error / distance
        frame.ranges[sector] = distance + error
        frame.hits[sector, 0], frame.hits[sector, 1] = scale * ahead, scale * aside


@kernel
def hides(situation: Record, body: Record, props: Props, x: float, y: float) -> bool:
    """Whether a tall obstacle or a mover stands between the robot and a point."""
    header = props.headers[body.site]
    sight_x, sight_y = x - body.x, y - body.y
    square = max(sight_x * sight_x + sight_y * sight_y, 1e-18)
    for k in range(header.obstacles):
        shape = props.obstacles[body.site, k]
        if has_bit(situation.present, k) and not shape.low and is_near(shape, body.x, body.y, math.sqrt(square)):
            for edge in range(shape.count):
                from_x, from_y, dx, dy = edge_of(props.corners, shape, edge)
                from_x, from_y = from_x - body.x, from_y - body.y
                crossing = sight_x * dy - sight_y * dx
                if 0 < (from_x * dy - from_y * dx) / crossing < 1:
                    if 0 <= (from_x * sight_y - from_y * sight_x) / crossing <= 1:
                        return True
    for k in range(header.movers):
        dx, dy = situation.places[k, 0] - body.x, situation.places[k, 1] - body.y
        share = min(max((dx * sight_x + dy * sight_y) / square, 0.0), 1.0)
        if (dx - share * sight_x) ** 2 + (dy - share * sight_y) ** 2 < props.movers[body.site, k].radius ** 2:
            return True
    return False
