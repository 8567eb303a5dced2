"""The suite `rooms`, in PyBullet: a table, and paths.png from the first policy's worst loss to its best win."""

import numpy as np
from compare import PathRow, Summary, measure, parser, print_table, save_paths

COLUMNS = {  # title: the summary's key, and its format
    "score": ("score", ".0f"),
    "litter": ("litter", ".1%"),
    "coverage": ("coverage", ".1%"),
    "worst": ("worst_coverage", ".1%"),
    "pace90": ("pace90", ".3f"),
    "steps": ("steps", ".0f"),
    "contacts": ("contacts_per_1000", ".1f"),
    "assisted": ("assisted_share", ".1%"),
    "braked": ("braked_share", ".1%"),
}


def row(summary: Summary) -> list[str]:
    return [summary["name"], *(format(summary[key], form) for key, form in COLUMNS.values())]


def paces(summary: Summary) -> list[float]:
    return [episode["pace90"] for episode in summary["episodes"]]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--episodes", type=int, default=100)
    arguments = options.parse_args()
    summaries = [measure(policy, "rooms", arguments.episodes, arguments.out) for policy in arguments.policies]
    print_table(["policy", *COLUMNS], [row(summary) for summary in summaries])
    lead = np.subtract(paces(summaries[0]), paces(summaries[-1]))
    order = np.argsort(lead)
    error = lead.std() / len(lead) ** 0.5
    print(
        f"\nThe first leads the last by {lead.mean():+.3f} ± {error:.3f} in pace90, and wins {(lead > 0).sum()} rooms."
    )
    shown = {"worst loss": 0, "lower third": len(order) // 3, "upper third": 2 * len(order) // 3, "best win": -1}
    rows = [PathRow(title, summaries, int(order[rank])) for title, rank in shown.items()]
    save_paths(rows, arguments.out / "paths.png")


if __name__ == "__main__":
    main()
