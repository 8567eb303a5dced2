"""What five minutes of default training give: five seeds, each judged in PyBullet on the suite `rooms`.

The budget is wall time, so run it on a quiet machine. Finished runs in the folder are kept, so it resumes.
"""

import argparse
from pathlib import Path

import numpy as np
from compare import measure, print_table, train

# Each measure's format, and which way is worse.
MEASURES = {
    "score": ("{:.0f}", min),
    "litter": ("{:.1%}", min),
    "coverage": ("{:.1%}", min),
    "pace90": ("{:.3f}", min),
    "contacts_per_1000": ("{:.1f}", max),
    "assisted_share": ("{:.1%}", max),
    "braked_share": ("{:.1%}", max),
    "decisions_per_second": ("{:,.0f}", min),
}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--out", type=Path, required=True)
    options.add_argument("--seeds", type=int, default=5)
    options.add_argument("--episodes", type=int, default=100)
    arguments = options.parse_args()
    folders = [train(arguments.out / f"seed_{seed}", "--seed", str(seed)) for seed in range(arguments.seeds)]
    results = [
        measure(str(folder.policy), "rooms", arguments.episodes, folder.path / "rooms")
        | {"decisions_per_second": folder.read_metrics()["decisions_per_second"][-1]}
        for folder in folders
    ]
    rows = []
    for name, (form, worst) in MEASURES.items():
        values = [result[name] for result in results]
        rows.append([name, form.format(np.median(values)), form.format(worst(values))])
    print_table(["measure", "median", "worst seed"], rows)


if __name__ == "__main__":
    main()
