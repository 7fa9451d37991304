import numpy as np
import tensorflow as tf
from oracle import d, f, ints, raw, strings, v1
from tensorflow.python.ops import list_ops
from test_control_flow import control_flow_version

FLOAT = {"element_dtype": tf.float32}


def listed(x, shape=-1):
    return raw.TensorListFromTensor(tensor=x, element_shape=shape)


def stacked(handle, dtype=tf.float32, shape=-1):
    return raw.TensorListStack(input_handle=handle, element_shape=shape, element_dtype=dtype)


def item(handle, index, dtype=tf.float32):
    return raw.TensorListGetItem(
        input_handle=handle, index=index, element_shape=-1, element_dtype=dtype
    )


def gathered(handle, indices):
    return raw.TensorListGather(input_handle=handle, indices=indices, element_shape=-1, **FLOAT)


def scattered(x, indices, size):
    return raw.TensorListScatterV2(tensor=x, indices=indices, element_shape=-1, num_elements=size)


def split(x, lengths):
    return raw.TensorListSplit(tensor=x, element_shape=-1, lengths=lengths)


def joined(handle, shape=-1, lengths=()):
    return list(
        raw.TensorListConcatV2(
            input_handle=handle, element_shape=shape, leading_dims=np.int64(lengths), **FLOAT
        )
    )


def pushed(items, dtype=tf.float32, most=-1):
    handle = raw.EmptyTensorList(element_shape=-1, max_num_elements=most, element_dtype=dtype)
    for x in items:
        handle = raw.TensorListPushBack(input_handle=handle, tensor=x)
    return handle


def popped(handle, dtype=tf.float32):
    return raw.TensorListPopBack(input_handle=handle, element_shape=-1, element_dtype=dtype)


def items_one_by_one(x, i):
    rows = listed(x)
    rows = raw.TensorListSetItem(input_handle=rows, index=i, item=item(rows, 0) * item(rows, i))
    longer = raw.TensorListSetItem(
        input_handle=rows, index=5, item=x[0], resize_if_index_out_of_bounds=True
    )
    rest, last = popped(raw.TensorListResize(input_handle=longer, size=i + 1))
    return [
        stacked(rows),
        stacked(longer),
        stacked(rest),
        last,
        raw.TensorListLength(input_handle=rest),
    ]


def lists_of_lists(x):
    both = pushed([listed(x), pushed([x[0] * x[1]])], tf.variant)
    total = tf.add_n([both, both, raw.ZerosLike(x=both)])
    return [stacked(item(total, i, tf.variant)) for i in (0, 1)]


def reads_in_a_loop(x, n):
    rows = listed(x, [2])
    body = tf.function(
        lambda i, y: (i + 1, y * tf.reshape(item(rows, i % 3), [2])), autograph=False
    )
    return tf.while_loop(lambda i, y: i < n, body, (0, x[0]))[1]


def array(size, **options):
    return tf.TensorArray(tf.float32, size, clear_after_read=False, infer_shape=False, **options)


@control_flow_version(1)
def arrays(x, i):
    rows = array(5).scatter([3, 0, 1], x).write(2, x[0] * x[1]).write(4, x[2])
    pieces = array(0, dynamic_size=True).split(x, [1, 0, 2])
    with (
        tf.control_dependencies([last := pieces.read(2)]),
        tf.control_dependencies([array(1).close()]),
    ):
        last = tf.identity(last)
    return [rows.read(i) * rows.read(i), rows.gather([0, 2, 2]), rows.size(), pieces.concat(), last]


@control_flow_version(1)
def gradients_of_a_v1_loop(x, n):
    y = tf.scan(lambda total, row: tf.tanh(total * row), x[:n])
    return tf.stop_gradient(v1.gradients(y * y, x, gate_gradients=True)[0])


def stack_of(items, pops, most=-1):
    step = handle = raw.StackV2(max_size=most, elem_type=tf.float32)
    results = []
    for x in [*items, *[None] * pops]:
        with tf.control_dependencies([step]):
            step = (
                raw.StackPopV2(handle=handle, elem_type=tf.float32)
                if x is None
                else raw.StackPushV2(handle=handle, elem=x)
            )
            results.append(step)
    return results


VALUES = {
    "TensorListSetItem": (items_one_by_one, f(3, 2), np.int32(2)),
    "TensorListPushBack": (
        lambda x: [stacked(pushed([x, x * x])), popped(pushed([x, x[0]]))[1]],
        f(3, 2),
    ),
    "TensorListScatterV2": (
        lambda x, i: [
            stacked(scattered(x, i, -1)),
            gathered(scattered(x, i, 6), [5, 0, 3]),
            stacked(list_ops.tensor_list_scatter(x[:2] * 2, [2, 0], input_handle=listed(x))),
        ],
        f(3, 2),
        [3, 0, 1],
    ),
    "TensorListSplit": (
        lambda x, n: [
            joined(split(x, n)),
            item(split(x, n), 2),
            joined(raw.TensorListResize(input_handle=split(x, n), size=4), [-1, 2], [1, 0, 4, 3]),
        ],
        f(5, 2),
        np.int64([1, 0, 4]),
    ),
    "TensorListStack of other dtypes": (
        lambda s, *xs: [stacked(listed(s), s.dtype)]
        + [stacked(tf.add_n([listed(x), pushed([x[1], x[0]], x.dtype)]), x.dtype) for x in xs],
        strings([["a", "b" * 30]]),
        ints(0, 9, 2, 3),
        f(2, 3, dtype=np.float16),
        d(2, 3) * (1 + 2j),
    ),
    "TensorListGetItem of lists": (lists_of_lists, f(3, 2)),
    "TensorListGetItem in a loop": (reads_in_a_loop, f(3, 2), np.int32(5)),
    # TensorFlow differentiates these only in version 1 of control flow: see test_state_arrays.py.
    "TensorArrayV3": (
        lambda x, i: [tf.stop_gradient(y) for y in arrays(x, i)],
        f(3, 2),
        np.int32(3),
    ),
    "TensorArrayGradV3": (gradients_of_a_v1_loop, f(4, 3), np.int32(3)),
    "StackV2": (lambda x: stack_of([x, x[0]], 2), f(3, 2)),
}

ERRORS = {
    "TensorListGetItem": (lambda x, i: item(pushed([x]), i), f(2), np.int32(1)),
    "TensorListPushBack": (lambda x: stacked(pushed([x, x], most=1)), f(2)),
    "TensorListStack": (lambda x, y: stacked(pushed([x, y])), f(2), f(3)),
    "TensorListGather": (lambda x, i: gathered(listed(x), i), f(2), [2]),
    "TensorListScatterV2": (lambda x, i: stacked(scattered(x, i, 2)), f(1), [2]),
    "TensorListSplit": (lambda x, n: joined(split(x, n)), f(3), np.int64([1, 1])),
    "TensorListConcatV2": (lambda x: joined(listed(x)), f(3)),
    "TensorListResize": (
        lambda x, n: stacked(raw.TensorListResize(input_handle=listed(x), size=n)),
        f(3),
        np.int32(-1),
    ),
    "TensorArraySplitV3": (
        control_flow_version(1)(lambda x, n: array(3).split(x, n).concat()),
        f(3),
        np.int64([1, 2]),
    ),
    "StackPushV2": (lambda x: stack_of([x, x], 0, most=1), f(2)),
    "StackPopV2": (lambda x: stack_of([x], 2), f(2)),
}


def large():
    x = f(1000, 256)
    return {
        "TensorListGather": (lambda x, i: gathered(listed(x), i), x, ints(0, 1000, 1000)),
        "TensorListConcatV2": (lambda x, n: joined(split(x, n)), x, np.full(500, 2)),
    }
