"""The suite `lived_in` on every ROS map under a folder, beside the same jobs in homes that match their maps."""

from pathlib import Path
from typing import Any

import numpy as np
from compare import PathRow, measure, parser, print_table, save_paths
from maps import find_maps

HEADER = "map,policy,coverage,worst,belief,contacts,against a low box,run-ins,falls,pace90,its share".split(",")
Episodes = list[dict[str, Any]]


def row(title: str, policy: str, lived_in: Episodes, matching: Episodes) -> list[str]:
    """Belief and the steps against a low box are the worst job's."""

    def column(key: str) -> Any:
        return np.array([episode[key] for episode in lived_in])

    matching_pace = np.mean([episode["pace90"] for episode in matching])
    return [
        title,
        policy,
        f"{column('coverage').mean():.1%}",
        f"{column('coverage').min():.1%}",
        f"{100 * np.abs(column('believed_coverage') - column('coverage')).max():.1f}",
        f"{column('contacts_per_1000').mean():.1f}",
        f"{column('steps_against_low').max()}",
        f"{column('ran_into_movers').sum()}",
        f"{column('falls').sum()}",
        f"{column('pace90').mean():.3f}",
        f"{column('pace90').mean() / matching_pace:.0%}" if matching_pace else "",
    ]


def main() -> None:
    options = parser(__doc__)
    options.set_defaults(policies=["guided", "planner"])
    options.add_argument("folder", type=Path)
    options.add_argument("--starts", type=int, default=3)
    arguments = options.parse_args()
    maps = find_maps(arguments.folder)
    if not maps:
        options.error(f"{arguments.folder} holds no map YAML")

    results = {
        (suite, title, policy): measure(policy, suite, arguments.starts, arguments.out / suite / title, path, "coarse")
        for suite in ("lived_in", "homes")
        for title, path in maps.items()
        for policy in arguments.policies
    }

    def episodes(suite: str, titles: list[str], policy: str) -> Episodes:
        return [episode for title in titles for episode in results[suite, title, policy]["episodes"]]

    groups = {title: [title] for title in maps} | {"all": list(maps)}
    rows = [
        row(name, policy, episodes("lived_in", titles, policy), episodes("homes", titles, policy))
        for name, titles in groups.items()
        for policy in arguments.policies
    ]
    print_table(HEADER, rows)
    paths = [PathRow(title, [results["lived_in", title, policy] for policy in arguments.policies], 0) for title in maps]
    save_paths(paths, arguments.out / "paths.png")


if __name__ == "__main__":
    main()
