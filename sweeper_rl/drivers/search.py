"""A beam search over sequences of arcs. A sequence earns the floor it sweeps, less the border it adds."""

import math
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.arcs import SAMPLES
from sweeper_rl.core.kernel import allocating_kernel, count_bits, kernel
from sweeper_rl.core.types import Array, Floats, Ints, Record, Records
from sweeper_rl.drivers.arcs import HEADINGS, RIM, WORD, Arcs
from sweeper_rl.maps.floor import CELL, TILE

NODE = np.dtype(
    [
        *[(name, "f8") for name in ("x", "y", "yaw")],  # where the sequence ends
        ("score", "f8"),
        ("area", "f8"),  # m² that the sequence sweeps
        ("to_go", "f8"),  # m to the target, the least so far
        ("arc", "i4"),  # the sequence's last
        ("parent", "i4"),  # index in the beam before
        *[(name, "i4") for name in ("first", "rows")],  # that arc's footprint, in Arcs.words
        *[(name, "i4") for name in ("column", "row")],  # and its place in View.unswept
        ("on_last_plan", "i4"),  # 1 if the sequence so far is what remains of the last plan
        ("collected", "i8"),  # a bit for each piece of litter
    ],
    align=True,
)
SLOTS = 1 << 14  # of the table that spots sequences which end in the same place
NO_ARC = -1
CRAMPED = 0.08  # m² that it costs to brake too near a wall; more than sweeping there could gain
LAST_PLAN_FIRST = 1e3  # added to a score for sorting, so that the last plan stays in the beam


class View(NamedTuple):
    """What the search knows. Positions are measured from the floor's origin."""

    unswept: Array  # [word, row] bits around the robot; a footprint's rows lie side by side in memory
    column: int  # of its first cell
    row: int
    clearance: Floats
    litter: Floats  # [piece, xy]
    guide: Floats  # [row, column, (x, y, distance)] over tiles: a point to head for, and its distance from the target
    floor_worth: float  # of a square metre
    litter_worth: float  # of a piece
    pull: float  # worth of a metre toward the target
    keep: float  # least clearance for the body's centre
    turning_radius: float  # metres that could be driven in the time that a radian's turn takes


@allocating_kernel
def search(root: Records, arcs: Arcs, view: View, settings: Records, last_plan: Ints) -> Records:
    """The best sequence found, as its nodes. What remains of the last plan is always among those tried."""
    depth, width = settings[0].depth, settings[0].width
    beams = np.zeros((depth + 1, width), NODE)
    sizes = np.zeros(depth + 1, np.int64)
    children = np.zeros(width * len(arcs.poses), NODE)
    taken = np.zeros(SLOTS, np.int64)
    beams[0, 0] = root[0]
    sizes[0] = 1
    beams[0, 0].to_go = _to_go(view, root[0].x, root[0].y, root[0].yaw)
    pristine = view.unswept.copy()
    discount = 1.0
    for level in range(depth):
        made = 0
        for k in range(sizes[level]):
            _replay(beams, level, k, arcs, view, pristine, True)
            planned_arc = last_plan[level] if beams[level, k].on_last_plan and level < len(last_plan) else NO_ARC
            made = _expand(beams[level, k], k, planned_arc, children, made, arcs, view, settings[0], discount)
            _replay(beams, level, k, arcs, view, pristine, False)
        if not made:
            depth = level
            break
        ranks = np.array([-child.score - LAST_PLAN_FIRST * child.on_last_plan for child in children[:made]])
        order = np.argsort(ranks)
        sizes[level + 1] = _select(children, order, beams[level + 1], taken, level + 1, settings[0])
        discount *= settings[0].discount

    plan = np.zeros(depth, NODE)
    k = int(np.argmax(np.array([node.score for node in beams[depth, : sizes[depth]]])))
    for level in range(depth, 0, -1):
        plan[level - 1] = beams[level, k]
        k = beams[level, k].parent
    return plan


@kernel
def _select(children: Records, order: Ints, beam: Records, taken: Ints, level: int, settings: Record) -> int:
    """Keep the best, but only one for each place and heading, or the beam fills with near copies."""
    kept = 0
    for k in order:
        child = children[k]
        place = int(child.x / settings.spacing) * 7919 + int(child.y / settings.spacing) * 131
        slot = (place + math.floor(child.yaw / (3 * settings.spacing))) % SLOTS
        if taken[slot] != level:
            taken[slot] = 0 if child.on_last_plan else level  # the last plan shuts out no rival
            beam[kept] = child
            kept += 1
            if kept == len(beam):
                break
    return kept


@kernel
def _replay(beams: Records, level: int, k: int, arcs: Arcs, view: View, pristine: Array, sweep: bool) -> None:
    """Sweep a node's whole sequence off the map, or put it back."""
    for back in range(level, 0, -1):
        node = beams[back, k]
        word, shift = node.column // WORD, np.uint64(node.column % WORD)  # a footprint straddles two words
        low, high = node.row, node.row + node.rows
        here, beyond = view.unswept[word, low:high], view.unswept[word + 1, low:high]
        was_here, was_beyond = pristine[word, low:], pristine[word + 1, low:]
        masks = arcs.words[node.first :]
        for r in range(len(here)):
            here[r] = here[r] & ~(masks[r] << shift) if sweep else was_here[r]
            beyond[r] = beyond[r] & ~(masks[r] >> np.uint64(1) >> (np.uint64(63) - shift)) if sweep else was_beyond[r]
        k = node.parent


@kernel
def _expand(
    node: Record, index: int, planned_arc: int, children: Records, made: int, arcs: Arcs, view: View,
    settings: Record, discount: float,
) -> int:  # fmt: skip
    """Add a child for each arc that may follow the node, after the `made` that exist. Returns how many then do."""
    cos, sin = math.cos(node.yaw), math.sin(node.yaw)
    heading = round(node.yaw / math.tau * HEADINGS) % HEADINGS
    room = _clearance(view, node.x, node.y)
    near = 0  # a bit for each piece of litter that an arc might reach
    for piece in range(len(view.litter)):
        if max(abs(view.litter[piece, 0] - node.x), abs(view.litter[piece, 1] - node.y)) < 0.6 * WORD * arcs.cell:
            near |= 1 << piece
    for arc in range(len(arcs.poses)):
        path = arcs.poses[node.arc, arc]
        end = path[SAMPLES - 1]
        tightest = np.inf  # the least clearance along the arc, where a wall is near enough to matter
        if room - end[0] * 1.1 < view.keep:
            for k in range(2, SAMPLES, 3):
                x, y = node.x + cos * path[k, 0] - sin * path[k, 1], node.y + sin * path[k, 0] + cos * path[k, 1]
                tightest = min(tightest, _clearance(view, x, y))
        # Too near already, an arc may not go nearer. Braking is never ruled out, or nothing might be left.
        cramped = min(view.keep, room) - tightest > 1e-4
        if cramped and arcs.poses[arc, arc, SAMPLES - 1, 0] > 0:
            continue

        child = children[made]
        made += 1
        child.x, child.y = node.x + cos * end[0] - sin * end[1], node.y + sin * end[0] + cos * end[1]
        child.yaw = node.yaw + end[2]
        child.arc = arc
        child.parent = index
        child.on_last_plan = arc == planned_arc
        child.collected = node.collected
        box = arcs.boxes[node.arc, arc, heading]
        child.first, child.rows = box[0], box[1]
        left, bottom = box[2], box[3]
        child.column = int(node.x / arcs.cell) + left - view.column
        child.row = int(node.y / arcs.cell) + bottom - view.row

        cells, border = _gain(child, arcs, view)
        child.area = node.area + cells * arcs.cell**2
        child.to_go = node.to_go
        worth = view.floor_worth * (cells * arcs.cell**2 - settings.border * border * arcs.cell)
        if near & ~node.collected:
            worth += view.litter_worth * _collect(child, near, arcs, view)
        if view.pull:
            child.to_go = min(_to_go(view, child.x, child.y, child.yaw), node.to_go)
            worth += view.pull * (node.to_go - child.to_go)
        if cramped:
            worth -= CRAMPED + min(view.keep, room) - min(tightest, room)
        child.score = node.score + discount * worth
    return made


@kernel
def _gain(node: Record, arcs: Arcs, view: View) -> tuple[int, float]:
    """The cells that an arc sweeps, and the border that it adds, in cell sides. Four directions make it isotropic."""
    word, shift = node.column // WORD, np.uint64(node.column % WORD)
    here, beyond = view.unswept[word, node.row :], view.unswept[word + 1, node.row :]
    masks = arcs.words[node.first :]
    rim = np.uint64(RIM)
    back = np.uint64(63) - shift
    cells = straight = slanted = 0
    for r in range(node.rows - RIM):
        low = (here[r] >> shift) | (beyond[r] << np.uint64(1) << back)
        high = (here[r + RIM] >> shift) | (beyond[r + RIM] << np.uint64(1) << back)
        new_low, new_high = low & ~masks[r], high & ~masks[r + RIM]
        cells += count_bits(low & masks[r])
        straight += count_bits(new_low ^ (new_low >> rim)) - count_bits(low ^ (low >> rim))
        straight += count_bits(new_low ^ new_high) - count_bits(low ^ high)
        slanted += count_bits(new_low ^ (new_high >> rim)) - count_bits(low ^ (high >> rim))
        slanted += count_bits(new_high ^ (new_low >> rim)) - count_bits(high ^ (low >> rim))
    return cells, math.pi / 8 * (straight + slanted / math.sqrt(2)) / RIM


@kernel
def _collect(node: Record, near: int, arcs: Arcs, view: View) -> int:
    """Mark the `near` pieces that the node's footprint covers as collected. Returns how many are new."""
    found = 0
    for piece in range(len(view.litter)):
        column = int(view.litter[piece, 0] / arcs.cell) - view.column - node.column
        row = int(view.litter[piece, 1] / arcs.cell) - view.row - node.row
        if (near & ~node.collected) >> piece & 1 and 0 <= column < WORD and 0 <= row < node.rows:
            if (arcs.words[node.first + row] >> np.uint64(column)) & np.uint64(1):
                node.collected |= 1 << piece
                found += 1
    return found


@kernel
def _clearance(view: View, x: float, y: float) -> float:
    """Interpolated between the four nearest cells."""
    field = view.clearance
    u = min(max(x / CELL - 0.5, 0.0), field.shape[1] - 1.001)
    v = min(max(y / CELL - 0.5, 0.0), field.shape[0] - 1.001)
    column, row = int(u), int(v)
    u, v = u - column, v - row
    below = field[row, column] * (1 - u) + field[row, column + 1] * u
    above = field[row + 1, column] * (1 - u) + field[row + 1, column + 1] * u
    return float(below * (1 - v) + above * v)


@kernel
def _to_go(view: View, x: float, y: float, yaw: float) -> float:
    """Metres to the target, counting the turn toward it as the distance that could be driven meanwhile."""
    row, column = int(y / TILE), int(x / TILE)
    aim = view.guide[min(max(row, 0), view.guide.shape[0] - 1), min(max(column, 0), view.guide.shape[1] - 1)]
    aim_x, aim_y, onward = aim[0], aim[1], aim[2]
    distance = onward + math.sqrt((aim_x - x) ** 2 + (aim_y - y) ** 2)
    turn = abs((math.atan2(aim_y - y, aim_x - x) - yaw + math.pi) % math.tau - math.pi)
    return float(distance + turn * min(view.turning_radius, 2 * distance))
