"""Pipelines of tf.data: the same runs on both libraries give the same elements and errors."""

# ruff: noqa: F811
import gzip
import zlib

import numpy as np
import pytest
import tensorflow as tf
from oracle import DATA_LOSS, PLAIN, d, f, ops_in, raw, strings, v1
from test_state import compare  # noqa: F401

from tools import abi

Dataset = tf.data.Dataset
numbers, slices = Dataset.range, Dataset.from_tensor_slices
AUTO = tf.data.AUTOTUNE
RESOURCE_EXHAUSTED = 8


def spec(dataset):
    return dataset._flat_structure


def through(op, dataset, **arguments):
    """Applies an op that today's Python does not emit."""
    variant = op(input_dataset=dataset._variant_tensor, **arguments, **spec(dataset))
    return tf.data.experimental.from_variant(variant, dataset.element_spec)


def rows(n):
    return numbers(n).map(lambda i: (tf.fill([i, 2], i), tf.strings.as_string(tf.range(i))))


def fails_at_two(i):
    return tf.gather([5, 6], tf.where(i == 2, i, i % 2))


def scaled(dataset, weights):
    return dataset.map(lambda x: (x * weights, x[0]))


def with_options(dataset):
    options = tf.data.Options()
    options.deterministic = True
    return dataset.with_options(options)


# Each is named for an op that it must contain.
PIPELINES = {
    "TensorDataset": lambda: Dataset.from_tensors((f(2, 3), "a")),
    "TensorSliceDataset": lambda: slices(
        {"x": f(3, 2), "s": strings(["a", "", "c"]), "e": f(3, 0)}
    ),
    "RangeDataset": lambda: numbers(9, -2, -4).concatenate(numbers(3, 1)),
    "RangeDataset floats": lambda: numbers(1, 8, 3, output_type=tf.float32),
    "TakeDataset": lambda: numbers(9).take(3).concatenate(numbers(2).take(-1)),
    "SkipDataset": lambda: numbers(5).skip(3).concatenate(numbers(2).skip(-1)),
    "ShardDataset": lambda: numbers(9).shard(3, 2),
    "RepeatDataset": lambda: numbers(2).repeat(2).concatenate(numbers(0).repeat()),
    "RepeatDataset endless": lambda: numbers(3).repeat(),
    "ConcatenateDataset": lambda: slices(f(2, 2)).concatenate(slices(f(1, 3))),
    "RewriteDataset": lambda: slices(f(3)).enumerate(2),
    "ScanDataset": lambda: numbers(5).scan(np.int64([1, 0]), lambda s, i: (s[::-1] + i, (s, i))),
    "ZipDataset": lambda: Dataset.zip(numbers(9), slices((f(3), f(3, 2)))),
    "ZipDataset failing": lambda: Dataset.zip(numbers(4).map(fails_at_two), numbers(4)),
    "ShuffleDatasetV3": lambda: numbers(7).shuffle(3, seed=1),
    "ShuffleDatasetV3 repeated": lambda: numbers(4).shuffle(9, seed=2).repeat(2),
    "ShuffleDatasetV3 batched": lambda: numbers(9).shuffle(4, seed=2).batch(9).repeat(),
    "ShuffleDataset": lambda: through(
        raw.ShuffleDataset, numbers(4), buffer_size=3, seed=1, seed2=2
    ).repeat(2),
    "DummySeedGenerator": lambda: numbers(4)
    .shuffle(4, 3, reshuffle_each_iteration=False)
    .repeat(2),
    "CacheDatasetV2": lambda: numbers(4).shuffle(4, seed=1).cache().repeat(2),
    "DummyMemoryCache": lambda: numbers(4).cache().take(2).repeat(2),
    "CacheDataset": lambda: through(raw.CacheDataset, numbers(3), filename="").repeat(2),
    "PrefetchDataset": lambda: numbers(3).prefetch(AUTO),
    "OptionsDataset": lambda: with_options(numbers(3)),
    "ModelDataset": lambda: through(raw.ModelDataset, numbers(3)),
    "OptimizeDataset": lambda: through(
        raw.OptimizeDataset, numbers(3), optimizations=["noop_elimination"]
    ),
    "BatchDatasetV2": lambda: slices((f(5, 2), strings(list("abcde")))).batch(2),
    "BatchDatasetV2 whole": lambda: numbers(5).batch(2, drop_remainder=True),
    "BatchDatasetV2 uneven": lambda: rows(4).batch(2),
    "ParallelBatchDataset": lambda: numbers(5).batch(2, num_parallel_calls=2),
    "PaddedBatchDatasetV2": lambda: rows(5).padded_batch(2),
    "PaddedBatchDatasetV2 fixed": lambda: rows(6).padded_batch(
        2, ([None, 3], [3]), (np.int64(-1), "?"), True
    ),
    "UnbatchDataset": lambda: rows(4).unbatch(),
    "MapDataset": lambda: scaled(slices(f(3, 2)), tf.constant(f(2)) * 2),
    "MapDataset failing": lambda: numbers(4).map(fails_at_two),
    "ParallelMapDatasetV2": lambda: numbers(3).map(lambda i: i * i, AUTO),
    "FilterDataset": lambda: numbers(9).filter(lambda i: i % 4 == 1),
    "TakeWhileDataset": lambda: numbers(9).take_while(lambda i: i != 3),
    "FlatMapDataset": lambda: numbers(4).flat_map(numbers),
    "InterleaveDataset": lambda: numbers(5).interleave(lambda i: numbers(10 * i, 11 * i), 3, 2),
    "InterleaveDataset wide": lambda: numbers(1, 4).interleave(
        lambda i: numbers(10 * i, 11 * i), 9
    ),
    "ParallelInterleaveDatasetV4": lambda: numbers(5).interleave(
        lambda i: numbers(10 * i, 11 * i), 2, 2, 2
    ),
    "TensorSliceDataset uneven": lambda: slices(
        (f(2), tf.range(v1.placeholder_with_default(3, [])))
    ),
    "ShardDataset beyond": lambda: numbers(9).shard(3, 3),
    "BatchDatasetV2 of none": lambda: numbers(9).batch(
        v1.placeholder_with_default(np.int64(0), [])
    ),
}


def build(name):
    """Some ops are emitted only within functions."""
    within = any(word in name for word in ("Dummy", "CacheDatasetV2", "ShuffleDatasetV3"))
    return tf.function(PIPELINES[name], autograph=False)() if within else PIPELINES[name]()


def read(compare, dataset, count):
    iterator = v1.data.make_initializable_iterator(dataset)
    element = [iterator.get_next()]
    compare(element, iterator.initializer, *[element] * count, iterator.initializer, element)


@pytest.mark.parametrize("name", PIPELINES)
def test_pipelines(compare, name):
    dataset = build(name)
    assert name.split()[0] in ops_in(v1.get_default_graph().as_graph_def())
    read(compare, dataset, 11)


def test_counts(compare):
    sound = [
        make
        for name, make in PIPELINES.items()
        if name.split()[-1] not in ("uneven", "beyond", "none")
    ]
    compare(*(raw.DatasetCardinality(input_dataset=make()._variant_tensor) for make in sound))


@pytest.mark.parametrize("between", [False, True])
def test_each_pass_over_a_shuffle_has_its_own_order(compare, between):
    @tf.function
    def passes():
        dataset = numbers(6).shuffle(6, seed=5)
        dataset = (dataset.map(tf.negative) if between else dataset).repeat(2).batch(99)
        results = []
        for _ in range(3):
            with tf.control_dependencies(results):
                results.append(next(iter(dataset)))
        return results

    compare(*[passes()] * 2)


def test_iterators(compare):
    dataset = numbers(2)
    named = {"shared_name": "it", "container": "", **spec(dataset)}
    old, new = raw.Iterator(**named), raw.IteratorV2(**named)
    optional = raw.IteratorGetNextAsOptional(iterator=new, **spec(dataset))
    once = v1.data.make_one_shot_iterator(numbers(2))
    assert once._iterator_resource.op.type == "OneShotIterator"
    compare(
        raw.MakeIterator(dataset=dataset._variant_tensor, iterator=old),
        raw.IteratorGetNextSync(iterator=new, **spec(dataset)),
        raw.OptionalGetValue(optional=optional, **spec(dataset)),
        raw.OptionalHasValue(optional=optional),
        raw.IteratorGetNext(iterator=new, **spec(dataset)),
        *[once.get_next()] * 4,
        *(
            raw.DatasetToSingleElement(dataset=numbers(n)._variant_tensor, **spec(dataset))
            for n in range(3)
        ),
    )


def test_older_spellings(compare):
    square = tf.function(lambda i: i * i).get_concrete_function(tf.TensorSpec([], tf.int64))
    mapped = raw.ParallelMapDataset(
        input_dataset=numbers(4)._variant_tensor,
        other_arguments=[],
        num_parallel_calls=2,
        f=square,
        **spec(numbers(4)),
    )
    padded = raw.PaddedBatchDataset(
        input_dataset=mapped,
        batch_size=9,
        padded_shapes=[np.int64([])],
        padding_values=[np.int64(0)],
        output_shapes=[[None]],
    )
    compare(
        raw.DatasetToSingleElement(dataset=padded, output_types=[tf.int64], output_shapes=[[None]])
    )


def test_anonymous_iterators(compare):
    @tf.function
    def first_two():
        dataset = numbers(3, 9)
        handle, deleter = raw.AnonymousIteratorV2(**spec(dataset))
        results = []
        for iterator in (handle, raw.AnonymousIteratorV3(**spec(dataset))):
            raw.MakeIterator(dataset=dataset._variant_tensor, iterator=iterator)
            results += [raw.IteratorGetNext(iterator=iterator, **spec(dataset)) for _ in range(2)]
        raw.DeleteIterator(handle=handle, deleter=deleter)
        return results

    compare(*[first_two()] * 2)


def test_training_loops(compare):
    w = v1.Variable(f(3), use_resource=True)

    def step(x):
        w.assign_sub(0.1 * tf.tanh(tf.reduce_sum(x * w, 0)))
        return tf.reduce_sum(w)

    @tf.function
    def train():
        before, total = w.read_value(), 0.0
        for x in slices(f(9, 3)).batch(4):
            total += step(x)
        for x in iter(slices(f(5, 3)).batch(2)):
            total += step(x)
        return before, total, w.read_value()

    results = [*train()]
    assert "ReduceDataset" in ops_in(v1.get_default_graph().as_graph_def())
    compare(w.initializer, results, results)


def test_a_branch_keeps_values_for_its_gradients(compare):
    x, turns = v1.placeholder(tf.float64, [3]), v1.placeholder(tf.int32, [])

    def branch(y):
        return tf.cond(y[0] > 0, lambda: tf.sin(y) * y, lambda: tf.tanh(y * y) + y)

    @tf.function
    def slopes(x, turns):
        y = tf.while_loop(lambda i, _: i < turns, lambda i, y: (i + 1, branch(y)), (0, x))[1]
        (first,) = tf.gradients(branch(x), x)
        return [first, *tf.gradients(first, x), *tf.gradients(y, x)]

    results = slopes(x, turns)
    assert {"OptionalFromValue", "OptionalNone"} <= ops_in(x.graph.as_graph_def())
    compare(*((results, {x: sign * d(3), turns: np.int32(3)}) for sign in (1, -1)))


COMPRESSORS = {"": bytes, "GZIP": gzip.compress, "ZLIB": zlib.compress}


def write(path, contents, compression=""):
    path.write_bytes(COMPRESSORS[compression](contents))
    return str(path)


def records(path, *contents):
    with tf.io.TFRecordWriter(str(path)) as writer:
        for record in contents:
            writer.write(record)
    return path.read_bytes()


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_files(compare, tmp_path, compression):
    def files(kind, *contents):
        return [write(tmp_path / f"{kind}{i}", x, compression) for i, x in enumerate(contents)]

    long = f(50_000).tobytes()
    lines = files("lines", b"a\r\n\nb\rc\n" + b"x" * 200_000 + b"\nlast", b"", b"d\n\r")
    framed = files(
        "framed", records(tmp_path / "a", b"a", b"", long), b"", records(tmp_path / "b", b"b")
    )
    fixed = files("fixed", b"hh" + b"abcdef" + b"f", b"hhf", b"hh" + b"ghi" + b"f")
    for dataset in (
        tf.data.TextLineDataset(lines, compression),
        tf.data.TFRecordDataset(framed, compression),
        tf.data.FixedLengthRecordDataset(fixed, 3, 2, 1, compression_type=compression),
        Dataset.list_files(str(tmp_path / "lines*"), seed=1),
    ):
        read(compare, dataset, 7)
    assert {"TextLineDataset", "TFRecordDataset", "FixedLengthRecordDatasetV2"} <= ops_in(
        v1.get_default_graph().as_graph_def()
    )


def test_offsets_and_bad_files(compare, tmp_path):
    framed = records(tmp_path / "good", b"abc", b"de")
    good = str(tmp_path / "good")
    sizes = {"header_bytes": 0, "footer_bytes": 0, "buffer_size": 0}
    # TensorFlow's iterators cannot read these three ops.
    for variant in (
        raw.TFRecordDatasetV2(
            filenames=[good], compression_type="", buffer_size=0, byte_offsets=[19]
        ),
        raw.FixedLengthRecordDataset(filenames=good, record_bytes=len(framed), **sizes),
    ):
        shapes = {"output_types": [tf.string], "output_shapes": [[None]]}
        batches = raw.BatchDataset(input_dataset=variant, batch_size=9, **shapes)
        compare(raw.DatasetToSingleElement(dataset=batches, **shapes))
    for dataset in (
        tf.data.TFRecordDataset(write(tmp_path / "cut", framed[:-1])),
        tf.data.TFRecordDataset(write(tmp_path / "changed", framed.replace(b"de", b"dx"))),
        tf.data.TFRecordDataset(good, "GZIP").take(1),
        tf.data.TextLineDataset(str(tmp_path / "absent")),
        tf.data.TextLineDataset(good, "RAR"),
        tf.data.FixedLengthRecordDataset(good, 4),
    ):
        iterator = v1.data.make_initializable_iterator(dataset.batch(9))
        compare(iterator.initializer, iterator.get_next())


def run_all(library, make):
    with tf.Graph().as_default() as graph:
        fetches = [x.name for x in tf.nest.flatten(make().batch(99).get_single_element())]
    session = abi.Session(
        library, graph.as_graph_def().SerializeToString(), PLAIN.SerializeToString()
    )
    return [x.tolist() for x in session.run(fetches)]


def test_a_file_that_is_cut_short_is_never_taken_for_whole(runnel, tmp_path):
    framed = records(tmp_path / "good", b"abc", b"de")
    for contents, compression in ((framed[:22], ""), (gzip.compress(framed)[:-9], "GZIP")):
        path = write(tmp_path / "cut", contents)
        with pytest.raises(abi.StatusError, match="cut") as error:
            run_all(runnel, lambda: tf.data.TFRecordDataset(path, compression))  # noqa: B023
        assert error.value.code == DATA_LOSS


def test_each_library_replays_the_cache_that_the_other_wrote(runnel, tensorflow, tmp_path):
    def cached(library, name, start):
        def pairs():
            return numbers(start, start + 12).map(lambda i: (i, tf.as_string(i)))

        return run_all(library, lambda: pairs().cache(str(tmp_path / name)))

    first = [list(range(12)), [b"%d" % i for i in range(12)]]
    assert cached(runnel, "ours", 0) == cached(tensorflow, "ours", 50) == first
    assert cached(tensorflow, "theirs", 0) == cached(runnel, "theirs", 50) == first


def test_a_pipeline_that_is_too_deep_is_refused(runnel):
    def deep():
        dataset = numbers(1)
        variant = tf.while_loop(
            lambda i, _: i < 5000,
            lambda i, x: (i + 1, raw.TakeDataset(input_dataset=x, count=1, **spec(dataset))),
            (0, dataset._variant_tensor),
        )[1]
        return tf.data.experimental.from_variant(variant, dataset.element_spec)

    with pytest.raises(abi.StatusError, match="1000 datasets deep") as error:
        run_all(runnel, deep)
    assert error.value.code == RESOURCE_EXHAUSTED
