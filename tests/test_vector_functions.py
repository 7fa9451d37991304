"""The accuracy of the rarer vector functions, on each instruction set, against Python's own."""

import math
from statistics import NormalDist

import numpy as np
import pytest
from cases.functions import call
from oracle import Model, rng


def spread(low, high, signed=False):
    x = np.geomspace(low, high, 3000)
    return np.concatenate([x, -x]) if signed else x


def near_one(high):
    return 1 + spread(1e-7, high)


def bessel(order):
    """The trapezoid rule converges geometrically on this periodic integral."""
    angles = np.linspace(0, np.pi, 801, dtype=np.longdouble)
    weights = np.sin(angles) ** (2 * order) / 800
    weights[[0, -1]] /= 2
    return lambda x: x**order * np.sum(weights * np.exp(-2 * abs(x) * np.sin(angles / 2) ** 2))


def mixed(x):
    return rng().permutation(x)


EXACT = {
    "Tan": (math.tan, spread(1e-12, 1e9, True)),
    "Asin": (math.asin, spread(1e-12, 1, True)),
    "Acos": (math.acos, spread(1e-12, 1, True)),
    "Atan": (math.atan, spread(1e-12, 1e30, True)),
    "Sinh": (math.sinh, spread(1e-12, 89.4, True)),
    "Cosh": (math.cosh, spread(1e-12, 89.4, True)),
    "Asinh": (math.asinh, spread(1e-30, 1e38, True)),
    "Acosh": (math.acosh, near_one(1e38)),
    "Atanh": (math.atanh, spread(1e-12, 0.99999, True)),
    "Lgamma": (math.lgamma, np.concatenate([spread(1e-30, 0.3), spread(4, 1e30)])),
    "Ndtri": (NormalDist().inv_cdf, np.concatenate([spread(1e-37, 0.49), 1 - spread(1e-7, 0.49)])),
    "BesselI0e": (bessel(0), spread(1e-9, 5000)[::9]),
    "BesselI1e": (bessel(1), spread(1e-9, 5000, True)[::9]),
    "Pow": (math.pow, spread(1e-9, 1e9), mixed(np.linspace(-4, 4, 3000))),
    "Pow near 1": (math.pow, near_one(1e-3), mixed(spread(1, 8e4))),
    "Atan2": (math.atan2, spread(1e-9, 1e9, True), mixed(spread(1e-9, 1e9, True))),
    "Mod": (math.fmod, spread(1e-9, 1e9, True), mixed(spread(1e-9, 1e9, True))),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", EXACT)
def test_within_a_few_ulps(every_isa, name, dtype):
    function, *inputs = EXACT[name]
    inputs = [x.astype(dtype) for x in inputs]
    exact = np.array(list(map(function, *(x.tolist() for x in inputs))), np.float64)
    model = Model(lambda *xs: call(name.split()[0], *xs), inputs)
    for library in every_isa.values():
        (got,) = model.run(library)
        np.testing.assert_allclose(got, exact, rtol=8 * np.finfo(dtype).eps)
