"""What the robots of a simulated team have in common: the litter and the scenario. Both simulators run this."""

from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Record, Records
from sweeper_rl.worlds.props import Props


@kernel
def share_litter(bodies: Records, picker: int) -> None:
    """What one robot has picked up is gone for the others, and no longer counts as theirs to remove."""
    left = bodies[picker].litter_left
    for k in range(len(bodies)):
        body = bodies[k]
        if body.litter_left > left:
            body.litter_total -= body.litter_left - left
            body.litter_left = left
            for piece in range(left):
                for axis in range(2):
                    body.litter[piece, axis] = bodies[picker].litter[piece, axis]


@kernel
def agree(situations: Records, props: Props, site: int) -> None:
    """After the scenario has unfolded around each [robot] by itself: it goes only as far as all of them let it."""
    present = situations[0].present
    for robot in range(len(situations)):
        present &= situations[robot].present
    for robot in range(len(situations)):
        situations[robot].present = present

    for k in range(props.headers[site].movers):
        slowest = 0
        for robot in range(len(situations)):
            if _lags(situations[robot].walked[k], situations[slowest].walked[k], props.movers[site, k].length):
                slowest = robot
        for robot in range(len(situations)):
            _copy_mover(situations[robot], situations[slowest], k)


@kernel
def _lags(walked: float, other: float, length: float) -> bool:
    """The count starts at 0 again after each round trip."""
    return walked < other if abs(walked - other) <= length else walked > other


@kernel
def _copy_mover(target: Record, source: Record, k: int) -> None:
    target.walked[k] = source.walked[k]
    target.rest[k] = source.rest[k]
    target.places[k, 0], target.places[k, 1] = source.places[k, 0], source.places[k, 1]
