import numpy as np
from oracle import f, ints, raw

from cases.linear_algebra import without_gradient

NAMES = ("x", "cs_prev", "h_prev", "w", "wci", "wcf", "wco", "b")


def layer(steps, batch, inputs, units):
    return (
        f(*steps, batch, inputs),
        f(batch, units),
        f(batch, units, seed=1),
        f(inputs + units, 4 * units) / units**0.5,
        *(f(units, seed=i) for i in range(3)),
        f(4 * units),
    )


def block(op, steps, **attrs):
    def function(*inputs):
        states = op(seq_len_max=steps, **dict(zip(NAMES, inputs, strict=True)), **attrs)
        # Past the last step, TensorFlow writes only the cells and the outputs.
        return [state if i in (1, 6) else state[:steps] for i, state in enumerate(states)]

    return function


def block_gradient(forward, backward, steps, use_peephole):
    def function(*inputs):
        given = dict(zip(NAMES, inputs, strict=True), seq_len_max=steps, use_peephole=use_peephole)
        states = forward(**given)
        return backward(**given, **states._asdict(), cs_grad=states.h, h_grad=states.cs)

    return function


def cell(*inputs):
    return raw.LSTMBlockCell(**dict(zip(NAMES, inputs, strict=True)), forget_bias=2, cell_clip=0.5)


def gru(x, h, w, b):
    n = h.shape[1]
    return raw.GRUBlockCell(x=x, h_prev=h, w_ru=w[:, n:], w_c=w[:, :n], b_ru=b[n:], b_c=b[:n])


def greedy(**attrs):
    return lambda x, n: raw.CTCGreedyDecoder(inputs=x, sequence_length=n, **attrs)


def beam(width, paths, **attrs):
    return lambda x, n: raw.CTCBeamSearchDecoder(
        inputs=x, sequence_length=n, beam_width=width, top_paths=paths, **attrs
    )


def neighbors(k):
    return lambda points, centers: raw.NearestNeighbors(points=points, centers=centers, k=k)


VALUES = {
    "BlockLSTM": (
        block(raw.BlockLSTM, 3, use_peephole=True, cell_clip=0.9),
        *layer([4], 13, 5, 19),
    ),
    "BlockLSTM plain": (block(raw.BlockLSTM, 2), *layer([2], 1, 3, 4)),
    # Python differentiates it as if its gates were in BlockLSTM's order.
    "BlockLSTMV2": (
        without_gradient(block(raw.BlockLSTMV2, 4)),
        *layer([4], 2, 5, 3),
    ),
    "BlockLSTMGrad": (
        block_gradient(raw.BlockLSTM, raw.BlockLSTMGrad, 3, False),
        *layer([3], 2, 5, 3),
    ),
    "BlockLSTMGradV2": (
        block_gradient(raw.BlockLSTMV2, raw.BlockLSTMGradV2, 2, True),
        *layer([3], 2, 5, 19),
    ),
    "LSTMBlockCell": (cell, *layer([], 3, 5, 4)),
    "GRUBlockCell": (gru, f(3, 5), f(3, 4), f(9, 12), f(12)),
    "CTCGreedyDecoder": (
        lambda x, n: [greedy()(x, n), greedy(merge_repeated=True, blank_index=1)(x, n)],
        f(12, 3, 4),
        [12, 0, 7],
    ),
    "CTCBeamSearchDecoder": (
        lambda x, n: [beam(3, 2)(x, n), beam(40, 3, merge_repeated=False)(x, n), beam(1, 1)(x, n)],
        2 * f(30, 4, 5),
        [30, 1, 17, 29],
    ),
    "NearestNeighbors": (lambda p, c: [neighbors(k)(p, c) for k in (1, 3, 99)], f(9, 4), f(7, 4)),
}

ERRORS = {
    "BlockLSTM": (block(raw.BlockLSTM, 2), *layer([2], 1, 3, 4)[:-1], f(15)),
    "GRUBlockCell": (
        lambda x, w, b: raw.GRUBlockCell(x=x, h_prev=x, w_ru=w, w_c=w, b_ru=b, b_c=b),
        f(3, 2),
        f(4, 2),
        f(2),
    ),
    "CTCGreedyDecoder": (greedy(), f(3, 1, 4), [4]),
    "CTCGreedyDecoder blank": (greedy(blank_index=4), f(3, 1, 4), [3]),
    "CTCBeamSearchDecoder": (beam(9, 5), f(1, 1, 2), [1]),
    "NearestNeighbors": (neighbors(1), f(2, 3), f(2, 4)),
}


def large():
    return {
        "BlockLSTM": (block(raw.BlockLSTM, 20), *layer([20], 16, 64, 96)),
        "BlockLSTMGrad": (
            block_gradient(raw.BlockLSTM, raw.BlockLSTMGrad, 12, True),
            *layer([12], 16, 64, 96),
        ),
        "LSTMBlockCell": (cell, *layer([], 64, 200, 256)),
        "GRUBlockCell": (gru, f(64, 200), f(64, 256), f(456, 768) / 20, f(768)),
        "CTCGreedyDecoder": (greedy(), f(200, 32, 80), np.full(32, 200, np.int32)),
        "CTCBeamSearchDecoder": (beam(16, 1), 3 * f(50, 4, 30), ints(40, 51, 4)),
        "NearestNeighbors": (neighbors(4), f(1000, 32), f(200, 32)),
    }
