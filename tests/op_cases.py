"""One line for each op, or more: a function of tensors, and its inputs."""

import numpy as np
import tensorflow as tf
from oracle import d, f, ints, strings, v1

raw, nn, math = tf.raw_ops, tf.nn, tf.math
SPECIAL = np.array(
    [0, -0.0, 1, -1, 0.5, -0.5, 2.5, 1e-20, -1e-20, 20, -20, 100, -100, np.inf, -np.inf, np.nan],
    np.float32,
)
BOOLS = f(3, 5) > 0
WAV = tf.audio.encode_wav(f(900, 2) / 4, 8000).numpy()
POSITIVE = d(300, 300) @ d(300, 300).T / 300 + np.eye(300)
HOLED = f(1, 22, 22, 32)
HOLED[0, 5, 7, 3], HOLED[0, 14, 13, 20] = np.nan, np.inf
BOXES = np.abs(f(40, 4)) / 2

VALUES = {
    # Sources and checks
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
    "IdentityN": (lambda x, y: tf.identity_n([x, y]), f(3), ints(0, 9, 2)),
    "pass-through": (
        lambda x: raw.PreventGradient(input=tf.stop_gradient(raw.Snapshot(input=x))),
        f(3),
    ),
    "CheckNumerics": (lambda x: tf.debugging.check_numerics(x, "fine"), f(3)),
    "EnsureShape": (lambda x: tf.ensure_shape(x, [None, 2]), f(3, 2)),
    # Shapes
    "Shape": (
        lambda x: [
            raw.Shape(input=x),
            raw.Size(input=x, out_type=tf.int64),
            raw.Rank(input=x),
            raw.ShapeN(input=[x, x[0]]),
        ],
        f(3, 2),
    ),
    "Reshape": (
        lambda x: [tf.reshape(x, [-1, 4]), tf.reshape(x, [24]), tf.reshape(x[:0], [0, -1])],
        f(2, 3, 4),
    ),
    "Squeeze": (
        lambda x: [tf.squeeze(x), tf.squeeze(x, [-2]), tf.expand_dims(x, -1)],
        f(1, 3, 1, 2),
    ),
    "BroadcastGradientArgs": (
        lambda a, b: [raw.BroadcastGradientArgs(s0=a, s1=b), raw.BroadcastGradientArgs(s0=a, s1=a)],
        [2, 1, 1, 5],
        [3, 1, 1],
    ),
    # Slices and rearrangements
    "StridedSlice": (
        lambda x: [
            x[1],
            x[-1, ..., None, 1:],
            x[::-1, 4:0:-2],
            x[:, 9:],
            x[..., -2],
            x[-9:9:3, None],
        ],
        f(4, 5, 6),
    ),
    "StridedSlice by values": (lambda x, i: [x[i], x[i : i + 2, ::-i]], f(4, 5), np.int32(2)),
    "Slice": (lambda x, at: tf.slice(x, at, [2, -1]), f(4, 5), ints(1, 2, 2)),
    "Split": (
        lambda x: [tf.split(x, 3, -1), tf.split(x, [1, -1, 0, 2], 0), tf.unstack(x, axis=1)],
        f(5, 6),
    ),
    "views of views": (
        lambda x: tf.transpose(tf.reshape(tf.transpose(x)[1:, ::2], [-1, 2]))[::-1] + 1,
        f(8, 7),
    ),
    "Transpose": (
        lambda x: [tf.transpose(x, p) for p in ([0, 2, 1], [2, 0, 1], [1, 0, 2], [2, 1, 0])],
        f(5, 37, 70),
    ),
    "Transpose by size": (
        lambda x: [tf.transpose(tf.cast(x, t)) for t in ("uint8", "int16", "float64")],
        ints(0, 99, 19, 35),
    ),
    "Transpose rank 7": (lambda x: tf.transpose(x, [6, 0, 2, 1, 5, 3, 4]), f(2, 3, 2, 3, 2, 3, 2)),
    "strings move": (
        lambda x: [tf.transpose(x), tf.tile(x, [2, 1]), tf.concat([x, x], 1), tf.gather(x, [1, 1])],
        strings([["a", "b" * 30], ["", "d"]]),
    ),
    "ReverseV2": (lambda x: tf.reverse(x, [0, -1]), f(3, 4, 5)),
    "Tile": (
        lambda x: [tf.tile(x, [2, 1, 3]), tf.tile(x, [0, 1, 1]), tf.broadcast_to(x, [2, 3, 4, 5])],
        f(3, 1, 5),
    ),
    "DepthToSpace": (lambda x: [nn.depth_to_space(x, 2), nn.space_to_depth(x, 2)], f(2, 4, 6, 12)),
    "SpaceToBatchND": (
        lambda x: [
            y := tf.space_to_batch(x, [2, 3], [[1, 0], [2, 0]]),
            tf.batch_to_space(y, [3, 2], [[0, 2], [1, 0]]),
        ],
        f(2, 5, 7, 3),
    ),
    "dilated convolution": (
        lambda x: [
            nn.relu(nn.convolution(x, f(3, 3, 4), padding=p, dilations=4) + 1)
            for p in ("SAME", "VALID")
        ],
        f(2, 21, 3),
    ),
    "gradients of moves": (
        lambda x, p: tf.gradients(tf.concat([tf.transpose(x, p)[::-2, 1], x[0]], 0) ** 2, x),
        f(3, 5),
        [1, 0],
    ),
    "ConcatOffset": (lambda a, b: raw.ConcatOffset(concat_dim=-1, shape=[a, b, a]), [2, 3], [2, 5]),
    "ConcatV2": (
        lambda x, y: [
            tf.concat([x, y, x[:, :0]], 1),
            raw.Concat(concat_dim=0, values=[x, x]),
            tf.stack([x, x], -1),
        ],
        f(3, 4),
        f(3, 9),
    ),
    "Pad": (
        lambda x: [
            tf.pad(x, [[1, 0], [2, 3], [0, 0]]),
            tf.pad(x, [[0, 1], [1, 1], [2, 0]], constant_values=7),
        ],
        f(3, 4, 5),
    ),
    "Pad empty": (lambda x: tf.pad(x, [[1, 2], [1, 1]], constant_values=3), f(0, 2)),
    "MirrorPad": (
        lambda x: [tf.pad(x, [[2, 1], [3, 3]], mode) for mode in ("REFLECT", "SYMMETRIC")],
        f(3, 4),
    ),
    # Generators, indexing and searching
    "Fill": (
        lambda x, v: [tf.fill(tf.shape(x), v), raw.ZerosLike(x=x), raw.OnesLike(x=x)],
        f(2, 3),
        np.float32(4),
    ),
    "Range": (
        lambda n: [tf.range(n), tf.range(n, -3, -2), tf.range(0.5, tf.cast(n, "float32"), 0.75)],
        np.int32(5),
    ),
    "OneHot": (lambda i: [tf.one_hot(i, 4), tf.one_hot(i, 3, 5, -1, axis=1)], ints(-1, 5, 2, 6)),
    "Gather": (
        lambda x, i: [
            raw.Gather(params=x, indices=i),
            tf.gather(x, i, axis=-1),
            tf.gather(x, i, axis=2, batch_dims=1),
        ],
        f(4, 5, 6),
        ints(0, 4, 4, 3),
    ),
    "GatherNd": (
        lambda x, i: [tf.gather_nd(x, i), tf.gather_nd(x, i[:, :1])],
        f(4, 5, 6),
        ints(0, 4, 7, 2),
    ),
    "DynamicStitch": (
        lambda x, y: tf.dynamic_stitch([[0, 2, 3], [3, 1]], [x, y]),
        f(3, 2),
        f(2, 2),
    ),
    "UnsortedSegmentSum": (
        lambda x, i: math.unsorted_segment_sum(x, i, 5),
        f(3, 4, 2),
        ints(-1, 4, 3, 4),
    ),
    "Where": (
        lambda b, x: [tf.where(b), tf.where(x), tf.boolean_mask(x, b)],
        BOOLS,
        ints(0, 2, 3, 5),
    ),
    "Unique": (
        lambda x, s: [tf.unique(x), tf.unique(s, tf.int64)],
        ints(0, 6, 20),
        strings(["b", "a", "b"]),
    ),
    "ArgMax": (lambda x: [tf.argmax(x, 1), tf.argmin(x, -1, tf.int32)], ints(0, 3, 4, 5, 6)),
    "Bincount": (
        lambda i, w: [
            raw.Bincount(arr=i, size=5, weights=w),
            raw.Bincount(arr=i, size=9, weights=w[:0]),
        ],
        ints(0, 7, 20),
        f(20),
    ),
    # Element-wise
    "arithmetic": (
        lambda x, y: [
            x + y,
            raw.Add(x=x, y=y),
            x - y,
            x * y,
            x / y,
            tf.maximum(x, y),
            tf.minimum(x, y),
            math.squared_difference(x, y),
        ],
        f(5, 1, 37),
        f(3, 1),
    ),
    "arithmetic on NaN": (
        lambda x: [
            g(x[:, None], x) for g in (tf.maximum, tf.minimum, tf.less, tf.equal, tf.not_equal)
        ],
        SPECIAL,
    ),
    "integers": (
        lambda x, y: [
            x + y,
            x * y,
            x // y,
            x % y,
            raw.Div(x=x, y=y),
            tf.maximum(x, y),
            tf.minimum(x, y),
            -x,
            abs(x),
            tf.sign(x),
            x - y,
        ],
        ints(-50, 50, 9, 1),
        [-7, -1, 3],
    ),
    "integers wrap": (lambda x: [x + x, x * x], ints(100, 127, 9, dtype=np.int8)),
    "FloorMod": (lambda x, y: [x % y, x // y, math.divide_no_nan(x, tf.round(y))], d(9, 1), d(7)),
    "Pow": (
        lambda x, i: [x**2, x**3, x**-1, x**-6, x**11, x**1, abs(x) ** 1.5, i**i],
        f(9),
        ints(0, 6, 9),
    ),
    "AddN": (lambda x, y: tf.add_n([x, y, x]), f(9), f(9, seed=1)),
    "rounding": (
        lambda x: [
            math.floor(x),
            math.ceil(x),
            tf.round(x),
            tf.sign(x),
            -x,
            abs(x),
            math.is_nan(x),
            math.is_finite(x),
        ],
        SPECIAL,
    ),
    "functions": (
        lambda x: [
            g(x)
            for g in (
                tf.exp,
                math.expm1,
                math.log,
                math.log1p,
                tf.tanh,
                tf.sigmoid,
                math.erf,
                math.erfc,
                tf.sqrt,
                math.rsqrt,
                tf.square,
                math.reciprocal,
                tf.sin,
                tf.cos,
            )
        ],
        SPECIAL,
    ),
    "activations": (
        lambda x: [g(x) for g in (nn.relu, nn.relu6, nn.leaky_relu, nn.elu, nn.selu, nn.softplus)],
        5 * f(70),
    ),
    "function gradients": (
        lambda y, g: [
            op(y=y, dy=g) for op in (raw.TanhGrad, raw.SigmoidGrad, raw.SqrtGrad, raw.RsqrtGrad)
        ],
        f(20),
        f(20, seed=1),
    ),
    "ReluGrad": (
        lambda g, x: [
            raw.ReluGrad(gradients=g, features=x),
            raw.Relu6Grad(gradients=g, features=x),
        ],
        f(40),
        5 * f(40, seed=1),
    ),
    "comparisons": (lambda x, y: [x < y, x <= y, x > y, x >= y], ints(0, 3, 5, 1), ints(0, 3, 4)),
    "Equal": (
        lambda s: [
            tf.equal(s, "a"),
            tf.not_equal(s[:, None], s),
            raw.Equal(x=[1, 2], y=[1, 2, 3], incompatible_shape_error=False),
        ],
        strings(["a", "b" * 30, ""]),
    ),
    "logic": (lambda a: [a & a[0], a | a[0], ~a], BOOLS),
    "Select": (
        lambda c, x: [
            tf.where(c, x, 0.5),
            raw.Select(condition=c, x=x, y=-x),
            raw.Select(condition=c[:, 0], x=x, y=-x),
        ],
        BOOLS,
        f(3, 5),
    ),
    "Cast": (
        lambda x: [
            tf.cast(tf.cast(x, a), b)
            for a in ("float64", "int32", "int8", "bool")
            for b in ("float32", "int64", "uint8", "bool")
        ],
        np.abs(9 * f(9)),
    ),
    "planes that a batch shares": (
        lambda x, plane: [tf.where(plane > 0, x, -9.0), x + plane, x[:, 1:] * plane[:-1]],
        f(3, 13, 201),
        f(13, 201, seed=1),
    ),
    "long chain": (
        lambda x, row, column: tf.where(x > row, tf.tanh(x * row + column), x[::-1] - 2)
        / (1 + column**2),
        f(301, 67),
        f(67),
        f(301, 1),
    ),
    "chain of wide rows": (
        lambda x, row: [y := tf.exp(x[:, 1:] * row), y + x[:, :-1]],
        f(3, 5001),
        f(5000),
    ),
    # Reductions
    "reductions": (
        lambda x: [
            g(x, a)
            for g in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min)
            for a in (0, -1, [0, 2], [], None)
        ],
        f(5, 7, 37),
    ),
    "long reductions": (
        lambda x: [
            tf.reduce_sum(x),
            tf.reduce_mean(x, 0),
            tf.reduce_max(tf.reshape(x, [2, -1]), 0, True),
        ],
        d(9001, 6),
    ),
    "integer reductions": (
        lambda x: [
            g(x, 1)
            for g in (tf.reduce_sum, tf.reduce_mean, tf.reduce_prod, tf.reduce_max, tf.reduce_min)
        ],
        ints(-9, 9, 3, 4, 5),
    ),
    "empty reductions": (
        lambda x: [g(x, 0) for g in (tf.reduce_sum, tf.reduce_mean, tf.reduce_prod, tf.reduce_max)],
        f(0, 3),
    ),
    "reductions of NaN": (
        lambda x: [tf.reduce_max(x), tf.reduce_min(x), tf.reduce_prod(x[2:7])],
        SPECIAL,
    ),
    "All": (lambda b: [tf.reduce_all(b, 0), tf.reduce_any(b, 1, True)], BOOLS),
    "Cumsum": (
        lambda x: [tf.cumsum(x, 1, e, r) for e in (False, True) for r in (False, True)],
        f(3, 4, 5),
    ),
    "Softmax": (lambda x: [nn.softmax(x), nn.log_softmax(x), nn.softmax(x[:, :2])], 9 * f(19, 37)),
    "cross entropy": (
        lambda x, i: [
            raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=i),
            raw.SoftmaxCrossEntropyWithLogits(features=x, labels=nn.softmax(-x)),
        ],
        f(9, 5),
        ints(0, 5, 9),
    ),
    # Products
    "MatMul": (
        lambda a, b: [
            a @ b,
            tf.matmul(a, a, True),
            tf.matmul(b, b, False, True),
            tf.matmul(b, a, True, True),
        ],
        f(13, 29),
        f(29, 70),
    ),
    "MatMul double": (lambda a, b: a @ b, d(67, 130), d(130, 41)),
    "MatMul deep": (lambda a: nn.relu(a @ f(4500, 70) + 1), f(9, 4500)),
    "MatMul of nothing": (lambda a, b: a @ b + 1, f(3, 0), f(0, 4)),
    "MatMul epilogue": (
        lambda a, r: [
            nn.relu6((a @ f(20, 150) + f(150)) * 2 + r),
            tf.tanh(a @ f(20, 150, seed=1) - r) * r,
        ],
        f(33, 20),
        f(33, 150),
    ),
    "BatchMatMul": (
        lambda a, b: [
            tf.sigmoid(a @ b),
            a @ b[0],
            raw.BatchMatMul(x=b, y=b, adj_x=True),
            raw.BatchMatMulV3(x=a, y=a, Tout=tf.float32, adj_y=True),
        ],
        f(2, 1, 5, 7),
        f(3, 7, 18),
    ),
    "Einsum": (
        lambda a, b: [
            raw.Einsum(inputs=[a, b], equation=e)
            for e in ("abc,adc->abd", "abc,adc->dba", "abc,dec->", "...c,adc->...d", "abc,adc->b")
        ],
        f(2, 3, 4),
        f(2, 5, 4),
    ),
    "Einsum of one": (
        lambda a: [raw.Einsum(inputs=[a], equation=e) for e in ("aab->b", "aab->ba", "...b->b...")],
        f(3, 3, 4),
    ),
    "MatrixInverse small": (
        lambda a: [tf.linalg.inv(a), tf.linalg.inv(a[:1], adjoint=True)],
        d(19, 5, 5) + 3 * np.eye(5)[::-1],
    ),
    "MatrixInverse large": (tf.linalg.inv, d(2, 83, 83) + 20 * np.eye(83)[::-1]),
    "MatrixInverse float": (tf.linalg.inv, f(37, 37) + np.eye(37, dtype=np.float32)[::-1] * 20),
    "Cholesky": (lambda a: [tf.linalg.cholesky(a[:n, :n]) for n in (1, 9, 17, 300)], POSITIVE),
    "Cholesky batch": (
        lambda a: tf.linalg.band_part(tf.linalg.cholesky([a, -a, 2 * a]), -1, 0),
        POSITIVE[:20, :20].astype(np.float32),
    ),
    "MatrixSolve": (
        lambda a, b: [
            tf.linalg.solve(a[:, :n, -n:], b[:, :n], t) for n in (3, 70) for t in (False, True)
        ],
        d(2, 70, 70) + 20 * np.eye(70)[::-1],
        d(2, 70, 11),
    ),
    "MatrixTriangularSolve": (
        lambda a, b: [
            tf.linalg.triangular_solve(a, b, low, t) for low in (False, True) for t in (False, True)
        ],
        f(45, 45) + np.eye(45, dtype=np.float32) * 20,
        f(2, 45, 19),
    ),
    "MatrixBandPart": (
        lambda x: [tf.linalg.band_part(x, *band) for band in ((-1, 0), (0, -1), (1, 2))],
        f(2, 4, 6),
    ),
    # Networks
    "Conv2D": (
        lambda x, w: [
            nn.conv2d(x, w, s, p)
            for s in (1, [2, 3])
            for p in ("SAME", "VALID", [[0, 0], [1, 2], [3, 0], [0, 0]])
        ],
        f(2, 9, 11, 5),
        f(3, 2, 5, 21),
    ),
    "Conv2D dilated": (
        lambda x, w: raw.Conv2D(
            input=x, filter=w, strides=[1] * 4, padding="SAME", dilations=[1, 2, 3, 1]
        ),
        d(1, 9, 11, 3),
        d(3, 3, 3, 4),
    ),
    "Conv2D Winograd": (
        lambda x, r: [
            nn.relu(nn.conv2d(x, f(3, 3, 40, 70), 1, "SAME") + r),
            tf.tanh(nn.conv2d(x, f(3, 3, 40, 70) / 20, 1, "VALID")),
        ],
        f(2, 21, 18, 40),
        f(2, 21, 18, 70),
    ),
    "Conv2D Winograd small": (
        lambda x, w: nn.conv2d(x, w, 1, "SAME"),
        f(1, 8, 8, 128),
        f(3, 3, 128, 128),
    ),
    "Conv2D narrow": (
        lambda x: [
            tf.sigmoid(nn.conv2d(x, f(2, 9, 3, n) / 9, [1, s], "SAME") * 2 + f(n))
            for n in (1, 3)
            for s in (1, 2)
        ],
        f(2, 4, 61, 3),
    ),
    "Conv2D keeps NaN in its place": (
        lambda x: [nn.relu6(nn.conv2d(x, f(3, 3, 32, n) / 9, 1, "VALID") + 3) for n in (2, 64)],
        HOLED,
    ),
    "Conv2D groups": (
        lambda x, w: tf.tanh(nn.conv2d(x, w, 1, "SAME") + f(9)),
        f(1, 5, 6, 6),
        f(3, 3, 2, 9) / 4,
    ),
    "Conv2D after Pad": (
        lambda x, w: nn.conv2d(tf.pad(x, [[0, 0], [0, 1], [2, 1], [0, 0]]), w, 2, "VALID"),
        f(1, 8, 8, 3),
        f(3, 3, 3, 8),
    ),
    "Conv2D NCHW": (
        lambda x, w: nn.bias_add(nn.conv2d(x, w, [2, 1], "SAME", "NCHW"), f(4), "NCHW"),
        f(2, 3, 7, 6),
        f(3, 3, 3, 4),
    ),
    "Conv3D": (
        lambda x, w: nn.conv3d(x, w, [1, 2, 1, 2, 1], "SAME"),
        f(2, 5, 4, 6, 3),
        f(3, 2, 3, 3, 17),
    ),
    "Depthwise": (
        lambda x: [
            nn.relu6(nn.depthwise_conv2d(x, f(k, k, 21, 1), [1, s, s, 1], p) + 1)
            for k in (2, 3, 5, 7)
            for s in (1, 2)
            for p in ("SAME", "VALID")
        ],
        f(2, 9, 33, 21),
    ),
    "Depthwise multiplier": (
        lambda x, w: nn.depthwise_conv2d(x, w, [1] * 4, "SAME"),
        d(1, 5, 6, 3),
        d(3, 3, 3, 2),
    ),
    "Conv2D gradients": (
        lambda x: [
            tf.gradients(tf.tanh(nn.conv2d(x, w := tf.constant(f(k, 3, 5, 7) / 5), s, p)), [x, w])
            for k in (1, 4)
            for s in (1, [2, 3])
            for p in ("SAME", "VALID")
        ],
        f(2, 9, 11, 5),
    ),
    "Conv2D padded gradients": (
        lambda x, w: [
            tf.gradients(nn.conv2d(x, w, s, [[0, 0], [4, 0], [1, 5], [0, 0]]) ** 2, [x, w])
            for s in (1, 2)
        ],
        d(1, 6, 7, 2),
        d(2, 3, 2, 3),
    ),
    "Conv2D wide gradients": (
        lambda x, w: tf.gradients(nn.conv2d(x, w, 1, "SAME") ** 2, [x, w]),
        f(5, 14, 15, 35),
        f(3, 3, 35, 50),
    ),
    "BiasAdd": (
        lambda x, b: [
            nn.bias_add(x, b),
            raw.BiasAddGrad(out_backprop=x),
            raw.BiasAddGrad(out_backprop=x, data_format="NCHW"),
        ],
        f(2, 3, 4, 5),
        f(5),
    ),
    "pools": (
        lambda x: [
            g(x, k, s, p)
            for g in (nn.max_pool2d, nn.avg_pool2d)
            for k, s in ((2, 2), ([3, 2], 1), (3, 2))
            for p in ("SAME", "VALID")
        ],
        f(2, 7, 9, 19),
    ),
    "MaxPoolGrad": (
        lambda x: [tf.gradients(nn.max_pool2d(x, k, 2, "SAME") ** 2, x) for k in (2, 3)],
        f(2, 7, 9, 19),
    ),
    "FusedBatchNorm": (
        lambda x, a, v: [
            op(x=x, scale=a, offset=-a, mean=a, variance=v, is_training=False)[0]
            for op in (raw.FusedBatchNorm, raw.FusedBatchNormV2)
        ],
        f(2, 3, 4, 5),
        f(5),
        f(5, seed=1) ** 2,
    ),
    "FusedBatchNorm training": (
        lambda x, a: [
            raw.FusedBatchNormV3(
                x=x, scale=a, offset=a, mean=a, variance=a * a, exponential_avg_factor=k
            )[:3]
            for k in (1, 0.25)
        ],
        f(2, 3, 4, 5),
        f(5),
    ),
    # Images and sound
    "resize": (
        lambda x: [
            op(images=x, size=[7, 4], align_corners=a, half_pixel_centers=h)
            for op in (raw.ResizeBilinear, raw.ResizeNearestNeighbor)
            for a, h in ((False, False), (True, False), (False, True))
        ],
        f(2, 5, 9, 3),
    ),
    "CropAndResize": (
        lambda x, b: [
            tf.image.crop_and_resize(x, b, ints(0, 2, 40), [3, 4], m, 9)
            for m in ("bilinear", "nearest")
        ],
        f(2, 6, 7, 3),
        BOXES,
    ),
    "NonMaxSuppression": (
        lambda b, s: [
            tf.image.non_max_suppression(b, s, 9, 0.3, 0.1),
            raw.NonMaxSuppressionV2(boxes=b, scores=s, max_output_size=30, iou_threshold=0.1),
        ],
        BOXES,
        f(40),
    ),
    "DecodeWav": (
        lambda w: [tf.audio.decode_wav(w), tf.audio.decode_wav(w, 3, 1000)],
        np.array(WAV, object),
    ),
    "AudioSpectrogram": (
        lambda x: [raw.AudioSpectrogram(input=x, window_size=w, stride=70) for w in (2, 64, 100)],
        f(900, 2),
    ),
    "Mfcc": (
        lambda s, rate: raw.Mfcc(spectrogram=s, sample_rate=rate),
        f(2, 3, 257) ** 2,
        np.int32(16000),
    ),
    # Strings and sparse tensors
    "StringSplit": (
        lambda s: [
            raw.StringSplit(input=s, delimiter=at, skip_empty=k)
            for at in (" ,", "")
            for k in (False, True)
        ],
        strings(["a b,,c ", "", "é"]),
    ),
    "StringNGrams": (
        lambda s: [
            raw.StringNGrams(
                data=s,
                data_splits=tf.constant([0, 1, 1, 5], tf.int64),
                separator="_",
                ngram_widths=[3, 4],
                left_pad="<",
                right_pad=">",
                pad_width=p,
                preserve_short_sequences=p == 0,
            )
            for p in (0, 1, -1)
        ],
        strings(list("abcde")),
    ),
    "StringToHashBucketFast": (
        lambda s: tf.strings.to_hash_bucket_fast(s, 1000),
        strings(["", "a", "b" * 20, "c" * 100]),
    ),
    "SparseReshape": (
        lambda i: raw.SparseReshape(input_indices=i, input_shape=[4, 6], new_shape=[2, -1, 3]),
        ints(0, 4, 5, 2, dtype=np.int64),
    ),
    "SparseFillEmptyRows": (
        lambda i, v: raw.SparseFillEmptyRows(
            indices=i, values=v, dense_shape=[7, 5], default_value=9.0
        ),
        ints(0, 5, 4, 2, dtype=np.int64),
        f(4),
    ),
    "SparseSegmentSum": (
        lambda x, i: [
            g(x, i, [0, 0, 2, 2, 2]) for g in (tf.sparse.segment_sum, tf.sparse.segment_mean)
        ],
        f(6, 3),
        ints(0, 6, 5),
    ),
    "RandomUniform": (
        lambda x: [
            raw.RandomUniform(shape=tf.shape(x), dtype=t, seed=3, seed2=4)
            for t in ("float32", "float64")
        ],
        f(7, 3),
    ),
}

# Inputs that only the run reveals to be wrong. TensorFlow decides the status code.
ERRORS = {
    "AddV2": (lambda x, y: x + y, f(2, 3), f(4)),
    "MatMul": (lambda a, b: raw.MatMul(a=a, b=b), f(2, 3), f(4, 5)),
    "Reshape": (lambda x: tf.reshape(x, [5, -1]), f(2, 3)),
    "ConcatV2": (lambda x, y: tf.concat([x, y], 0), f(2, 3), f(2, 4)),
    "StridedSlice": (lambda x: x[7], f(2, 3)),
    "Slice": (lambda x: tf.slice(x, [1], [9]), f(3)),
    "Split": (lambda x: tf.split(x, 2), f(3)),
    "Transpose": (tf.transpose, f(2, 3), [1, 1]),
    "Squeeze": (lambda x: tf.squeeze(x, [0]), f(2)),
    "Sum": (tf.reduce_sum, f(2), np.int32(1)),
    "GatherV2": (tf.gather, f(3), [3]),
    "GatherNd": (tf.gather_nd, f(3), [[-1]]),
    "FloorDiv": (lambda x, y: x // y, [1], [0]),
    "Fill": (lambda n: tf.fill(n, 1.0), [-2]),
    "Range": (lambda n: tf.range(0, 5, n), np.int32(0)),
    "MirrorPad": (lambda x: tf.pad(x, [[3, 0]], "REFLECT"), f(3)),
    "Conv2D": (lambda x, w: nn.conv2d(x, w, 1, "SAME"), f(1, 4, 4, 3), f(1, 1, 2, 2)),
    "BiasAdd": (nn.bias_add, f(2, 3), f(1)),
    "MatrixInverse": (tf.linalg.inv, np.ones((3, 3))),
    "MatrixSolve": (tf.linalg.solve, np.ones((3, 3)), d(3, 1)),
    "MatrixInverse large": (tf.linalg.inv, np.ones((40, 40))),
    "SparseSoftmaxCrossEntropyWithLogits": (
        lambda x, i: raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=i)[0],
        f(1, 3),
        [3],
    ),
    "CheckNumerics": (lambda x: tf.debugging.check_numerics(x, "bad"), SPECIAL),
    "EnsureShape": (lambda x: tf.ensure_shape(x, [2]), f(3)),
    "DecodeWav": (lambda w: tf.audio.decode_wav(w)[0], np.array(WAV[:100], object)),
}
