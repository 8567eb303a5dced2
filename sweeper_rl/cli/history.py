"""`sweeper history`."""

import json
from argparse import Namespace

from sweeper_rl.mission.history import HISTORY_VERSION, History, PastJob


def run(arguments: Namespace) -> int:
    history = History()
    jobs = history.jobs()
    pictures = [str(path) if (path := history.picture_of(job)) else None for job in jobs]
    if arguments.json:
        entries = [job.model_dump(mode="json") | {"picture": path} for job, path in zip(jobs, pictures, strict=True)]
        print(json.dumps({"version": HISTORY_VERSION, "folder": str(history.folder), "jobs": entries}))
    elif jobs:
        print("\n".join(map(_describe, jobs, pictures)))
    else:
        print(f"No job has left a record in {history.folder}.")
    return 0


def _describe(job: PastJob, picture: str | None) -> str:
    notes = [job.ending]
    notes += [f"recharges {job.recharges}"] * bool(job.recharges) + ["docked"] * job.docked
    notes += [f"in {job.namespace}"] * (job.namespace != "/") + ["simulated"] * job.simulated
    figures = f"{job.coverage:6.1%} {job.area_m2:6.1f} m^2 {job.seconds / 60:5.1f} min"
    rooms = ", ".join(f"{name} {job.room_coverage.get(name, 0):.0%}" for name in job.rooms) or "the whole home"
    lines = [f"{job.date.astimezone():%Y-%m-%d %H:%M} {figures}  {', '.join(notes)}", rooms, *filter(None, [picture])]
    return "\n                  ".join(lines)
