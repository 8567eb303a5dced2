"""From frames to events: the state of each robot's job, and what happened in its latest steps."""

import math

import numpy as np

from sweeper_rl.core.frames import MAX_LITTER, UNKNOWN
from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Floats, Record
from sweeper_rl.maps.floor import TILE_CELLS
from sweeper_rl.task.grid import Grid, paint

SAME_PIECE = 0.08  # m; reports carry no identity, so this near counts as the same piece
FORGET_SECONDS = 3.0  # a piece that stays unseen this long from close by is not there
CLOSE_BY = 0.3  # m
LOITER_RADIUS = 1.0  # m
NEW_FLOOR = 8  # cells in a step that keep a streak alive
SMOOTHING = 0.3  # share of the way by which a new report moves a remembered piece
DISTANT = 0.6  # m of route, beyond which driving along it pays

# The columns of a remembered piece of litter.
PIECE_COLUMNS = 5
X, Y, SEEN_AT, DETECT_PAID_AT, SWEEP_PAID_AT = range(PIECE_COLUMNS)

JOB = np.dtype(
    [
        ("site", "i8"),
        ("max_steps", "i8"),
        ("floor", "i8"),  # reachable cells
        ("swept", "i8"),  # of those
        ("steps", "i8"),
        ("contacts", "i8"),  # steps with the bumper pressed
        ("removed", "i8"),  # pieces of litter
        ("steps_to_90", "i8"),  # when 90 % of the floor was swept; 0 until then
        ("litter_total", "i8"),  # or UNKNOWN
        ("streak", "i8"),  # steps in a row on litter or new floor
        ("lingered", "i8"),  # steps within LOITER_RADIUS of (linger_x, linger_y)
        ("known", "i8"),  # pieces seen and still there
        ("path", "f8"),  # m driven
        ("linger_x", "f8"),
        ("linger_y", "f8"),
        ("finished", "?"),
        ("timed_out", "?"),
        ("head_start", "?"),  # in training: part of the floor was swept before it began
        ("pieces", "f8", (MAX_LITTER, PIECE_COLUMNS)),  # the first `known` rows
    ],
    align=True,
)

# Sums over the steps of one held action.
EVENTS = np.dtype(
    [
        ("steps", "f4"),
        ("detected", "f4"),  # pieces, after their cooldown
        ("engaged", "f4"),
        ("removed", "f4"),
        ("litter_share", "f4"),  # of all litter, removed in these steps
        ("new_tiles", "f4"),
        ("border_lost", "f4"),  # in tile sides
        ("revisits", "f4"),
        ("streaks", "f4"),
        ("contacts", "f4"),
        ("loitered", "f4"),
        ("approached", "f4"),  # m
        ("finished", "f4"),
    ]
)


@kernel
def judge_step(
    job: Record, events: Record, grid: Grid, route: Record, frame: Record, robot: Record, rules: Record
) -> None:
    """Add one frame to the job and to the events."""
    swept, border, revisits = paint(grid, robot, frame)
    dx, dy = frame.x - frame.from_x, frame.y - frame.from_y
    job.steps += 1
    job.swept += swept
    if not job.steps_to_90 and job.swept >= 0.9 * job.floor:
        job.steps_to_90 = job.steps
    job.path += math.sqrt(dx * dx + dy * dy)
    job.contacts += frame.bumper
    events.steps += 1
    events.new_tiles += swept / TILE_CELLS
    events.border_lost += border / TILE_CELLS
    events.revisits += revisits
    events.contacts += frame.bumper
    if route.length > DISTANT:
        events.approached += dx * route.heading_x + dy * route.heading_y

    track_litter(job, events, frame, rules)
    if job.litter_total > 0:
        removed = job.removed if rules.progress_as_total else frame.removed
        events.litter_share += removed / job.litter_total

    _count_streak(job, events, swept >= NEW_FLOOR or frame.engaged > 0, rules)
    _count_loitering(job, events, frame, rules)

    if _litter_is_gone(job) and covered(job, rules) and not job.finished:
        job.finished = True
        events.finished = 1
    job.timed_out = job.steps >= job.max_steps and not job.finished


@kernel
def _count_streak(job: Record, events: Record, is_cleaning: bool, rules: Record) -> None:
    job.streak = job.streak + 1 if is_cleaning else 0
    if job.streak == rules.streak_steps:
        job.streak = 0
        events.streaks += 1


@kernel
def _count_loitering(job: Record, events: Record, frame: Record, rules: Record) -> None:
    job.lingered += 1
    if (frame.x - job.linger_x) ** 2 + (frame.y - job.linger_y) ** 2 > LOITER_RADIUS**2:
        job.linger_x, job.linger_y = frame.x, frame.y
        job.lingered = 0
    if job.lingered > rules.loiter_steps:
        events.loitered += 1


@kernel
def _litter_is_gone(job: Record) -> bool:
    if job.litter_total == UNKNOWN:  # a real robot can go only by what it has seen
        return bool(job.known == 0)
    return bool(job.removed >= job.litter_total)


@kernel
def covered(job: Record, rules: Record) -> bool:
    return bool(job.swept >= min(rules.coverage_goal + rules.coverage_margin, 1.0) * job.floor)


@kernel
def track_litter(job: Record, events: Record, frame: Record, rules: Record) -> None:
    """Remember where pieces are, and pay for each only after its cooldown."""
    job.litter_total = frame.litter_total
    if not (frame.seen or frame.engaged or frame.removed or job.known):
        return
    cos, sin = math.cos(frame.yaw), math.sin(frame.yaw)
    for k in range(frame.seen):
        piece = _recognise(job, frame, frame.seen_at[k], cos, sin)
        events.detected += _claim_payment(job, piece, DETECT_PAID_AT, frame.t, rules.detect_cooldown)
    for k in range(frame.engaged):
        piece = _recognise(job, frame, frame.engaged_at[k], cos, sin)
        events.engaged += _claim_payment(job, piece, SWEEP_PAID_AT, frame.t, rules.sweep_cooldown)
    for k in range(frame.removed):
        forget(job, _recognise(job, frame, frame.removed_at[k], cos, sin))
    job.removed += frame.removed
    events.removed += frame.removed
    for piece in range(job.known - 1, -1, -1):
        if (job.pieces[piece, X] - frame.x) ** 2 + (job.pieces[piece, Y] - frame.y) ** 2 < CLOSE_BY**2:
            if frame.t - job.pieces[piece, SEEN_AT] > FORGET_SECONDS:
                forget(job, piece)


@kernel
def _recognise(job: Record, frame: Record, at: Floats, cos: float, sin: float) -> int:
    """The row of the piece reported at a base-frame point. With no room left, the nearest row stands for it."""
    x, y = frame.x + cos * at[0] - sin * at[1], frame.y + sin * at[0] + cos * at[1]
    piece = 0
    best = np.inf
    for row in range(job.known):
        square = (job.pieces[row, X] - x) ** 2 + (job.pieces[row, Y] - y) ** 2
        if square < best:
            piece = row
            best = square
    if best > SAME_PIECE**2 and job.known < MAX_LITTER:
        piece = job.known
        job.known += 1
        job.pieces[piece, X], job.pieces[piece, Y] = x, y
        job.pieces[piece, DETECT_PAID_AT] = -np.inf
        job.pieces[piece, SWEEP_PAID_AT] = -np.inf
    job.pieces[piece, X] += SMOOTHING * (x - job.pieces[piece, X])
    job.pieces[piece, Y] += SMOOTHING * (y - job.pieces[piece, Y])
    job.pieces[piece, SEEN_AT] = frame.t
    return piece


@kernel
def _claim_payment(job: Record, piece: int, column: int, now: float, cooldown: float) -> bool:
    """Whether the cooldown since the time in `column` is over. If so, it starts again."""
    if now - job.pieces[piece, column] < cooldown - 1e-6:
        return False
    job.pieces[piece, column] = now
    return True


@kernel
def forget(job: Record, piece: int) -> None:
    """The last row takes its place."""
    job.known -= 1
    for column in range(PIECE_COLUMNS):
        job.pieces[piece, column] = job.pieces[job.known, column]
