"""The rules by which a value becomes an input. An array of the right dtype never comes here."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runnel.errors import InvalidArgumentError


def numpy_type(name: str) -> np.dtype[Any]:
    """What holds the elements of one of TensorFlow's dtypes."""
    if name == "bfloat16":
        import ml_dtypes

        return np.dtype(ml_dtypes.bfloat16)
    return np.dtype(object if name == "string" else name.removeprefix("q"))


def dtype_name(value: Any) -> str:
    """The dtype of a value for which the graph asks none."""
    dtype = np.asarray(value).dtype
    return "string" if dtype.kind in "OSTU" else dtype.name


def convert(value: Any, dtype: np.dtype[Any], name: str) -> NDArray[Any]:
    """`value` as an array of `dtype`. Floats may be rounded; nothing else may change."""
    if dtype.kind == "O":
        return np.asarray(value, dtype)
    try:
        given = np.asarray(value)
        if given.dtype.kind == "O":
            given = np.array(given.tolist()).reshape(given.shape)
        if given.dtype.kind == "O" and all(isinstance(item, Real) for item in given.flat):
            given = given.astype(float)  # Integers beyond 64 bits, or fractions.
    except (ValueError, OverflowError) as error:
        raise InvalidArgumentError(f"'{name}' is not an array of numbers: {error}") from None
    if not np.can_cast(given.dtype, complex if dtype.kind == "c" else float, "same_kind"):
        raise InvalidArgumentError(f"expected '{name}' to be {dtype}, got {given.dtype}")
    if dtype.kind not in "biu" or np.can_cast(given.dtype, dtype):
        return np.asarray(given, dtype)
    # Of a list that mixes kinds NumPy makes doubles, which round large integers.
    if given.dtype == float and np.abs(given).max(initial=0) >= 2**53:
        given = np.asarray(value, np.longdouble)
    with np.errstate(invalid="ignore"):
        whole = given.astype(dtype)
    if (changed := whole != given).any():
        raise InvalidArgumentError(f"'{name}' is {dtype}, which cannot hold {given[changed][0]}")
    return whole
