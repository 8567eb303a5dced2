"""Training's rate with scenarios in its scenes, as a share of that without. It counts CPU time on one core.

The runs take turns, an iteration each, so that a busy machine slows them all alike.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from compare import print_table

from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Config
from sweeper_rl.learn.training import Training
from sweeper_rl.runs.folder import RunFolder

SHARES = 0.0, Config().train.lived_in_share, 1.0


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--iterations", type=int, default=100, help="100 last about as long as a job in a room")
    arguments = options.parse_args()
    setting_up, spent = {}, dict.fromkeys(SHARES, 0.0)
    runs = {}
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as open_runs:
        for share in SHARES:
            # From the shipped policy, so that the robots drive as they do for most of a run.
            changes = {"train.lived_in_share": share, "train.start_from": "pretrained", "train.threads": 1}
            config = load_config(changes=changes | {"train.minutes": 0})
            began = time.process_time()
            runs[share] = open_runs.enter_context(closing(Training(config, RunFolder(Path(scratch, str(share))))))
            runs[share].iterate()
            setting_up[share] = time.process_time() - began
        before = {share: run.counters.decisions for share, run in runs.items()}
        for _ in range(arguments.iterations):
            for share, run in runs.items():
                began = time.process_time()
                run.iterate()
                spent[share] += time.process_time() - began
    rates = {share: (run.counters.decisions - before[share]) / spent[share] for share, run in runs.items()}
    rows = [[f"{x:g}", f"{rate:,.0f}", f"{rate / rates[0]:.0%}", f"{setting_up[x]:.0f}"] for x, rate in rates.items()]
    print_table(["train.lived_in_share", "decisions per CPU second", "share of the first", "set-up, CPU s"], rows)


if __name__ == "__main__":
    main()
