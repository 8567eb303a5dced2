"""`import sweeper_rl` registers the environments, in whichever order a program imports."""

import subprocess
import sys

import pytest

ORDERS = {
    "gymnasium first": "import gymnasium, sweeper_rl",
    "gymnasium last": "import sys, sweeper_rl; assert 'numpy' not in sys.modules; import gymnasium",
    "looked for first": "import sweeper_rl; find_spec('gymnasium'); from gymnasium.envs import registry",
}


@pytest.mark.parametrize("imports", ORDERS.values(), ids=ORDERS)
def test_the_environments_are_registered_once(imports):
    code = f"""
from importlib.resources import files
from importlib.util import find_spec
{imports}
import gymnasium
assert files("gymnasium").joinpath("core.py").is_file()
print(*[name for name in gymnasium.registry if name.startswith("Sweeper")])
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert not result.stderr and {"SweeperTwin-v0", "SweeperBullet-v0"} <= set(result.stdout.split())
