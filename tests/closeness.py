"""When two answers count as the same."""

import numpy as np


def assert_close(got, want, tolerance=None):
    """Floats agree to `tolerance`, relative to each value plus the typical one."""
    want = np.asarray(want, object if isinstance(want, bytes) else None)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if want.dtype.name in ("float16", "bfloat16"):
        tolerance = tolerance or (4e-3 if want.dtype == np.float16 else 3e-2)
        got, want = got.astype(np.float32), want.astype(np.float32)
    if want.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, want)
        return
    tolerance = tolerance or (2e-5 if want.dtype in (np.float32, np.complex64) else 1e-12)
    finite = np.abs(want[np.isfinite(want)]).astype(np.float64)
    typical = np.median(finite) + np.mean(np.minimum(finite, 1e3)) if finite.size else 0
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * typical)


def assert_all_close(got, want, tolerance=None):
    for a, b in zip(got, want, strict=True):
        assert_close(a, b, tolerance)
