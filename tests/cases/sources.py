import tensorflow as tf
from oracle import SPECIAL, f, ints, raw, v1

VALUES = {
    "Const": (
        lambda: [
            tf.constant(7, t, (2, 3))
            for t in (
                "float32",
                "float64",
                "float16",
                "int8",
                "uint16",
                "int32",
                "uint32",
                "int64",
                "uint64",
                "complex64",
            )
        ],
    ),
    "Const lists": (
        lambda: [
            tf.constant([True, False, True]),
            tf.constant(["a", "b" * 40], shape=(2,)),
            tf.constant([1.0, 2.0], shape=(2,)),
        ],
    ),
    "PlaceholderWithDefault": (lambda x: v1.placeholder_with_default(x, None), f(3)),
    "GuaranteeConst": (lambda x: raw.GuaranteeConst(input=x), f(3)),
    "IdentityN": (lambda x, y: tf.identity_n([x, y]), f(3), ints(0, 9, 2)),
    "pass-through": (
        lambda x: raw.PreventGradient(input=tf.stop_gradient(raw.Snapshot(input=x))),
        f(3),
    ),
    "CheckNumerics": (lambda x: tf.debugging.check_numerics(x, "fine"), f(3)),
    "EnsureShape": (lambda x: tf.ensure_shape(x, [None, 2]), f(3, 2)),
}

ERRORS = {
    "CheckNumerics": (lambda x: tf.debugging.check_numerics(x, "bad"), SPECIAL),
    "EnsureShape": (lambda x: tf.ensure_shape(x, [2]), f(3)),
}
