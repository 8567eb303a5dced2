import pytest

from sweeper_rl.safety.hazard_readings import Delivery, Hazard, HazardReadings, Publisher, Speaker

PLAIN, LATCHED = Delivery(reliable=False, latched=False), Delivery(reliable=True, latched=True)
CLIFF, CLEAR = frozenset([Hazard.CLIFF]), frozenset()
ONE, OTHER = Publisher(b"1", LATCHED), Publisher(b"2", LATCHED)
on_every_distribution = pytest.mark.parametrize("gids", [(b"1", b"2"), (None, None)], ids=["Kilted", "before it"])


@on_every_distribution
def test_an_old_latched_false_does_not_hide_a_live_true(gids):
    readings = HazardReadings()
    for subscription in (PLAIN, LATCHED):
        readings.hear(Speaker(subscription, gids[0]), CLIFF)
    readings.hear(Speaker(LATCHED, gids[1]), CLEAR)
    readings.forget_departed([ONE, OTHER])
    assert readings.present == CLIFF
    for subscription in (PLAIN, LATCHED):
        readings.hear(Speaker(subscription, gids[0]), CLEAR)
    assert readings.present == CLEAR


@on_every_distribution
def test_a_hazard_outlives_its_publisher_until_another_takes_it_back(gids):
    readings, plain = HazardReadings(), Publisher(b"2", PLAIN)
    readings.hear(Speaker(LATCHED, gids[0]), CLIFF)
    assert readings.is_latched_by([ONE, plain]) and not readings.is_latched_by([plain])
    readings.forget_departed([plain])
    assert readings.present == CLIFF
    readings.hear(Speaker(PLAIN, gids[1]), CLEAR)
    readings.forget_departed([plain])
    assert readings.present == CLEAR
