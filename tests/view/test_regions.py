import numpy as np
import pytest

from trodden.view.regions import Gaussian, region

LEANING = Gaussian(0.55, 0, 0, 2.0, 1.2, 1.0)
UPRIGHT = Gaussian(0.4, 30, 0, 0.1, 0.0, 3.0)
WIDE = Gaussian(0.05, 15, 60, 90, 0.0, 90)


@pytest.mark.parametrize(
    ("mixture", "count"),
    [([LEANING._replace(weight=1.0), WIDE._replace(weight=0.0)], 1), ([WIDE, LEANING, UPRIGHT], 2)],
)
def test_a_region_holds_nine_in_ten_and_leaves_out_what_is_thinly_spread(mixture, count):
    rng = np.random.default_rng(0)
    draws = [
        rng.multivariate_normal((x, y), [[xx, xy], [xy, yy]], int(20_000 * weight)) @ (1, 1j)
        for weight, x, y, xx, xy, yy in mixture
    ]
    places, ellipses, held = np.concatenate(draws), region(mixture), False
    for x, y, along, across, heading in ellipses:
        offsets = (places - complex(x, y)) * np.exp(-1j * heading)
        held |= np.hypot(offsets.real / along, offsets.imag / across) < 1
    assert (len(ellipses), held.mean()) == (count, pytest.approx(0.9, abs=0.01))
