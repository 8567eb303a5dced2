"""`sweeper export`."""

from argparse import Namespace

from sweeper_rl.drivers.catalogue import load_driver
from sweeper_rl.drivers.export import export_onnx
from sweeper_rl.drivers.guided import GuidedDriver
from sweeper_rl.drivers.outside import is_outside
from sweeper_rl.errors import UserError
from sweeper_rl.task.observation import observation_size


def run(arguments: Namespace) -> int:
    out = arguments.out.expanduser()
    if out.suffix.lower() != ".onnx":
        raise UserError(f"{out} does not end in .onnx; rename it")
    driver = None if is_outside(arguments.policy) else load_driver(arguments.policy)
    if not (driver and driver.network):
        raise UserError(f"{arguments.policy} is no network of ours; give `pretrained`, or a run's policy.safetensors")
    export_onnx(driver.network, out)
    settings = driver.network.settings
    print(
        f"Wrote {out}: the observation `{settings.observation}` of {observation_size(settings)} numbers, to 2 actions."
    )
    if isinstance(driver, GuidedDriver):
        print("It holds the network alone, without the search that it guides.")
    if settings.sampled:
        print("It gives the likeliest action, though a job with the policy file draws its actions at random.")
    return 0
