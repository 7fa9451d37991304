import numpy as np
import tensorflow as tf
from oracle import f, ints, nn, raw, strings

VALUES = {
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
    "ReverseV2 of pixels": (
        lambda x: [
            tf.reverse(tf.cast(x[..., :n], t), [1]) for n in (2, 3, 4) for t in ("uint8", "float32")
        ],
        ints(0, 99, 3, 9, 4),
    ),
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
    "ParallelConcat": (
        lambda x, y: raw.ParallelConcat(
            values=[tf.ensure_shape(z, [1, 3]) for z in (x, y)], shape=[2, 3]
        ),
        f(1, 3),
        f(1, 3, seed=1),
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
    "MirrorPadGrad": (
        lambda x: [
            raw.MirrorPadGrad(input=x, paddings=p, mode=mode)
            for mode in ("REFLECT", "SYMMETRIC")
            for p in ([[2, 1], [2, 2], [0, 0]], [[0, 0], [0, 0], [1, 0]], [[0, 0]] * 3)
        ],
        f(6, 7, 3),
    ),
    "ConjugateTranspose": (
        lambda x, z: [raw.ConjugateTranspose(x=y, perm=[1, 0]) for y in (x, z)],
        f(2, 3),
        f(2, 3) + 1j * f(2, 3, seed=1),
    ),
    "Roll": (
        lambda x, n: [
            tf.roll(x, n, 1),
            tf.roll(x, [n, -7, 1, 3], [0, -1, 2, 1]),
            tf.roll(x[:0], 1, 0),
        ],
        f(3, 4, 5),
        np.int32(2),
    ),
    "ReverseSequence": (
        lambda x, n: [tf.reverse_sequence(x, n, *axes) for axes in ((1, 0), (3, 0), (1, 2))],
        f(3, 4, 3, 5),
        [4, 0, 3],
    ),
    "SpaceToBatch": (
        lambda x: [
            y := raw.SpaceToBatch(input=x, paddings=[[1, 0], [2, 1]], block_size=2),
            raw.BatchToSpace(input=y, crops=[[0, 2], [1, 0]], block_size=2),
        ],
        f(2, 5, 7, 3),
    ),
}

ERRORS = {
    "ReverseV2": (tf.reverse, f(1, 3), [0, -2]),
    "Roll": (tf.roll, f(3), [1], [1]),
    "ReverseSequence": (lambda x, n: tf.reverse_sequence(x, n, 1, 0), f(2, 3), [1, 4]),
    "DepthToSpace": (lambda x: nn.depth_to_space(x, 2), f(1, 2, 2, 3)),
    "BatchToSpace": (
        lambda x: raw.BatchToSpace(input=x, crops=[[0, 0]] * 2, block_size=2),
        f(3, 2, 2, 1),
    ),
    "ConcatV2": (lambda x, y: tf.concat([x, y], 0), f(2, 3), f(2, 4)),
    "Transpose": (tf.transpose, f(2, 3), [1, 1]),
    "MirrorPad": (lambda x: tf.pad(x, [[3, 0]], "REFLECT"), f(3)),
}


def large():
    x, image = f(64, 96, 64), f(2, 128, 128, 16)
    margins = [[0, 0], [2, 2], [2, 2], [0, 0]]
    return {
        "Transpose": (lambda x: tf.transpose(x, [2, 0, 1]), x),
        "Transpose of pixels": (
            lambda x: tf.transpose(x, [2, 0, 1]),
            ints(0, 255, 480, 640, 3, dtype=np.uint8),
        ),
        "ReverseV2": (lambda x: tf.reverse(x, [-1]), x),
        "ReverseV2 of pixels": (
            lambda x: tf.reverse(x, [1]),
            ints(0, 255, 480, 640, 3, dtype=np.uint8),
        ),
        "Roll": (lambda x: tf.roll(x, [5, 7], [0, 2]), x),
        "ReverseSequence": (lambda x, n: tf.reverse_sequence(x, n, 1, 0), x, ints(0, 96, 64)),
        "Tile": (lambda x: tf.tile(x, [2, 1, 2]), x),
        "DepthToSpace": (lambda x: nn.depth_to_space(x, 2), image),
        "SpaceToBatchND": (lambda x: tf.space_to_batch(x, [2, 2], margins[1:3]), image),
        "BatchToSpaceND": (lambda x: tf.batch_to_space(x, [2, 1], margins[1:3]), image),
        "ConcatV2": (lambda x, y: tf.concat([x, y], -1), x, x),
        "Pack": (lambda x, y: tf.stack([x, y], -1), x, x),
        "Pad": (lambda x: tf.pad(x, margins), image),
        "MirrorPad": (lambda x: tf.pad(x, margins, "REFLECT"), image),
        "MirrorPadGrad": (
            lambda x: raw.MirrorPadGrad(input=x, paddings=margins, mode="REFLECT"),
            image,
        ),
    }
