import json
from datetime import timedelta

from PIL import Image

from sweeper_rl.cli.main import main
from sweeper_rl.mission.history import History, PastJob, now


def test_the_oldest_jobs_make_room_and_a_damaged_one_hides_no_other(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    history = History()
    jobs = [PastJob(date=now() + timedelta(days=day), rooms=[f"room {day}"]) for day in range(10)]
    for job in jobs:
        history.write(job, Image.new("RGB", (9, 9)), megabytes=0.025)
    assert history.jobs() == jobs[-3:] and len(list(history.folder.iterdir())) == 6

    (history.folder / f"{jobs[-2].name}.json").write_text("{")
    assert main(["history", "--json"]) == 0
    assert [job["rooms"] for job in json.loads(capsys.readouterr().out)["jobs"]] == [["room 7"], ["room 9"]]
