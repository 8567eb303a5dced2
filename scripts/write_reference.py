"""Rewrite the tables in docs/ that come from the schema and the table of stacks. A test keeps them current."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from sweeper_rl.config.load import keys, load_config
from sweeper_rl.config.schema import Config, Reward, is_live
from sweeper_rl.ros.launch.stacks import STACKS, Argument

DOCS = Path(__file__).resolve().parents[1] / "docs"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rows))


def tables() -> dict[str, str]:
    config, classic = Config(), load_config("classic").reward
    meanings = {
        f"{title}.{name}": x.description for title, part in config for name, x in type(part).model_fields.items()
    }
    arguments: dict[tuple[str, Argument], list[str]] = {}
    for stack, taken in STACKS.items():
        for pair in taken.items():
            arguments.setdefault(pair, []).append(stack)
    return {
        "weights": table(
            ["`reward.`", "paid", "`default`", "`classic`"],
            [(f"`{x}`", Reward.model_fields[x].description, w, getattr(classic, x)) for x, w in config.reward],
        ),
        "keys": table(
            ["key", "default", "meaning"],
            [
                (f"`{name}`" + " (live)" * is_live(name), f"{x:.4g}" if isinstance(x, float) else x, meanings[name])
                for name, x in keys(config).items()
                if not name.startswith("reward.")
            ],
        ),
        "arguments": table(
            ["argument", "stacks", "default", "meaning"],
            [
                (f"`{name}`", ", ".join(stacks), "needed" if x.needed else x.default, x.description)
                for (name, x), stacks in sorted(arguments.items())
            ],
        ),
    }


def rewritten(text: str) -> str:
    """Replace the table under each `<!-- table: NAME -->`."""
    return re.sub(r"(<!-- table: (\w+) -->\n)(\|.*\n)*", lambda match: match[1] + tables()[match[2]], text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(rewritten(page.read_text(encoding="utf-8")), encoding="utf-8")
