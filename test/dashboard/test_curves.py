from sweeper_rl.dashboard.curves import Curves


def test_a_run_is_followed_through_half_a_row_and_a_resume(tmp_path):
    curves, path = Curves(tmp_path), tmp_path / "metrics.csv"
    assert curves.describe()["steps"] == []
    header = "steps,score,reward,reward/time\r\n10,,1,-0.5\r\n"
    path.write_text(header + "20,7,1,-0.25\r\n30,8")
    assert curves.describe() == {"steps": [10, 20], "score": [None, 7], "terms": {"time": [-0.5, -0.25]}, "changes": []}
    path.write_text(header + "".join(f"{step},3,1,-1\r\n" for step in range(20, 6000, 10)))
    score = curves.describe()["score"]
    assert len(score) == 150 and set(score) == {3}
