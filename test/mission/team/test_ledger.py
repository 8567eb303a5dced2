import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sweeper_rl.mission.team.ledger import CATCH_UP_TILES, Ledger

SEEDS = st.integers(0, 2**32 - 1)


def sweep(untouched, rng, count):
    tiles = rng.choice(len(untouched), count, replace=False)
    untouched[tiles] &= rng.integers(0, 2**64, count, dtype=np.uint64)


def written(rng, tile_count, pages, each):
    ledger = Ledger(tile_count)
    untouched, turned = ledger.untouched.copy(), []
    for _ in range(pages):
        sweep(untouched, rng, each)
        turned.append(ledger.turn_page(untouched))
    return ledger, turned


@given(SEEDS)
def test_pages_merge_alike_in_any_order_and_after_any_repeat(seed):
    rng = np.random.default_rng(seed)
    (one, first), (other, second) = written(rng, 40, 5, 10), written(rng, 40, 5, 10)
    pages, listener = first + second, Ledger(40)
    for k in rng.permutation([*range(10), *rng.integers(10, size=8)]):
        listener.merge(pages[k].tiles, pages[k].untouched)
    assert np.array_equal(listener.untouched, one.untouched & other.untouched)


@given(SEEDS, st.integers(0, 19))
def test_a_robot_that_missed_pages_catches_up_in_small_messages(seed, heard):
    ledger, pages = written(np.random.default_rng(seed), 5000, 20, 400)
    late = Ledger(5000)
    for page in pages[:heard]:
        late.merge(page.tiles, page.untouched)
    while heard < ledger.number:
        page = ledger.since(heard)
        assert page.after == heard < page.until and len(page.tiles) <= CATCH_UP_TILES
        late.merge(page.tiles, page.untouched)
        heard = page.until
    assert np.array_equal(late.untouched, ledger.untouched)


def test_a_teammates_work_is_passed_on_only_to_those_who_lag():
    ledger = Ledger(10)
    ledger.merge(np.array([3]), np.zeros(1, np.uint64))
    assert ledger.turn_page(ledger.untouched.copy()).tiles.size == 0
    assert ledger.since(0).tiles.tolist() == [3]
