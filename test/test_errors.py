import pytest

from sweeper_rl.errors import explained


@pytest.mark.parametrize(("cause", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (None, SystemError)])
def test_an_interruption_that_a_kernel_wraps_is_still_one(cause, raised):
    with pytest.raises(raised), explained():
        raise SystemError("returned a result with an exception set") from cause
