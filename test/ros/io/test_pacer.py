from sweeper_rl.ros.io.pacer import PATIENCE, Pacer


def test_a_step_waits_for_every_node_and_then_for_the_command():
    pacer = Pacer()
    for name in ("policy", "reward_monitor"):
        pacer.node_is_done(name, 0.0, now=0)
    pacer.commanded(moving=True)
    pacer.stepped(0.1, now=0)
    pacer.node_is_done("policy", 0.1, now=1)
    assert not pacer.may_step(5)
    pacer.node_is_done("reward_monitor", 0.1, now=6)
    assert not pacer.may_step(6.1)
    pacer.commanded(moving=False)
    assert pacer.may_step(6.1)


def test_a_dead_node_is_left_behind():
    pacer = Pacer()
    pacer.node_is_done("policy", 0.0, now=0)
    pacer.stepped(0.1, now=0)
    assert pacer.may_step(PATIENCE + 1)
    pacer.stepped(0.2, now=PATIENCE + 1)
    assert pacer.may_step(PATIENCE + 1)
