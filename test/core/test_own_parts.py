import numpy as np
from helpers import box_scene, scan_of

from sweeper_rl.core.own_parts import OwnParts


def test_posts_inside_the_body_are_dropped_and_a_wall_that_touches_it_is_not():
    posts = [(x - 0.005, y - 0.005, x + 0.005, y + 0.005) for x, y in ((1.1, 1.1), (1.1, 0.9), (0.84, 1))]
    room = box_scene(2, 2)
    sides = [[(a, b), (c, b), (c, d), (a, d), (a, b)] for a, b, c, d in posts]
    segments = np.array([side[k : k + 2] for side in sides for k in range(4)])
    with_posts = type(room)(room.free, room.resolution, room.origin, np.concatenate([room.walls, segments]))
    own_parts, nearest = OwnParts(0.17), []
    for seed in range(100):
        points = scan_of(with_posts, (1, 1, 0), noise=0.01, seed=seed)
        assert np.hypot(*points.T).min() < 0.17
        nearest.append(np.hypot(*own_parts.remove(points).T).min())
    assert min(nearest[5:]) > 0.9

    touching = own_parts.remove(scan_of(room, (1.83, 1, 0), noise=0.01))
    ahead = touching[(np.abs(touching[:, 1]) < 0.03) & (touching[:, 0] > 0)]
    assert len(ahead) > 15 and abs(ahead[:, 0].mean() - 0.17) < 0.005
