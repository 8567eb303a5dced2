"""The suite `rooms`, in PyBullet: a table, and paths.png from the first policy's worst loss to its best win."""

import numpy as np
from compare import measure, parser, print_table, save_paths


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--episodes", type=int, default=100)
    arguments = options.parse_args()
    summaries = [measure(policy, "rooms", arguments.episodes, arguments.out) for policy in arguments.policies]
    print_table(
        ["policy", "score", "litter", "coverage", "worst", "pace90", "steps", "contacts", "assisted", "braked"],
        [
            [x["name"], f"{x['score']:.0f}"]
            + [f"{x[key]:.1%}" for key in ("litter", "coverage", "worst_coverage")]
            + [f"{x['pace90']:.3f}", f"{x['steps']:.0f}", f"{x['contacts_per_1000']:.1f}"]
            + [f"{x[key]:.1%}" for key in ("assisted_share", "braked_share")]
            for x in summaries
        ],
    )
    first, last = (np.array([one["pace90"] for one in x["episodes"]]) for x in (summaries[0], summaries[-1]))
    lead, order = first - last, np.argsort(first - last)
    error = lead.std() / len(lead) ** 0.5
    print(
        f"\nThe first leads the last by {lead.mean():+.3f} ± {error:.3f} in pace90, and wins {(lead > 0).sum()} rooms."
    )
    shown = {"worst loss": 0, "lower third": len(order) // 3, "upper third": 2 * len(order) // 3, "best win": -1}
    save_paths([(title, summaries, int(order[rank])) for title, rank in shown.items()], arguments.out / "paths.png")


if __name__ == "__main__":
    main()
