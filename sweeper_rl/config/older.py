"""What a config that an earlier release stored means by the keys that it lacks."""

from collections.abc import Collection
from typing import Any

# Keys whose default is not what runs did before they existed. A stored run has to carry on as it began.
BEFORE_THEY_EXISTED = {"train.lived_in_share": 0.0}
# A run's, a sweep's or `sweeper config`'s file lists every key. One that a person wrote does not have all of these.
OF_EVERY_STORED_CONFIG = "train.scenes", "train.home_share", "train.solo_rollout", "train.eval_world", "train.note"
# A config that sets one of these means the observation that has them.
OF_THE_MAP_OBSERVATION = "policy.near_cells", "policy.near_step", "policy.far_cells", "policy.far_step"


def implies_map_observation(stated: Collection[str]) -> bool:
    return "policy.observation" not in stated and any(name in stated for name in OF_THE_MAP_OBSERVATION)


def implied_keys(stated: Collection[str]) -> dict[str, Any]:
    """`stated` are the dotted keys that a config holds."""
    if not all(name in stated for name in OF_EVERY_STORED_CONFIG):
        return {}
    return {name: value for name, value in BEFORE_THEY_EXISTED.items() if name not in stated}
