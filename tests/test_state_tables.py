"""Lookup tables: the same runs on both libraries give the same results."""

# ruff: noqa: F811
import numpy as np
import pytest
import tensorflow as tf
from oracle import f, ints, raw, rng, strings, v1
from test_state import compare  # noqa: F401

from tools import abi


def keys_of(dtype, numbers):
    return (
        strings([f"key {n}" * (1 + n % 5) for n in numbers])
        if dtype == tf.string
        else numbers.astype(dtype.as_numpy_dtype)
    )


def exported(table):
    """What does not depend on the order of the entries."""
    keys, values = raw.LookupTableExport(table_handle=table, Tkeys=tf.int64, Tvalues=tf.float32)
    return [tf.shape(keys), tf.reduce_sum(keys), tf.reduce_sum(tf.cast(keys, tf.float32) * values)]


def dense_table(dtype, key_shape=(), value_shape=()):
    special = np.broadcast_to(keys_of(dtype, np.array([-1, -2])), (*key_shape, 2))
    return raw.MutableDenseHashTableV2(
        empty_key=special[..., 0],
        deleted_key=v1.placeholder_with_default(special[..., 1], key_shape)
        if key_shape
        else special[1],
        value_dtype=tf.float32,
        value_shape=value_shape,
        initial_num_buckets=4,
    )


@pytest.mark.parametrize("dtype", [tf.int32, tf.int64, tf.string])
@pytest.mark.parametrize("width", [(), (3,)])
def test_mutable_tables(compare, dtype, width):
    attrs = {"key_dtype": dtype, "value_dtype": tf.int32 if dtype == tf.int32 else tf.float32}
    table = (
        raw.MutableHashTableOfTensorsV2(value_shape=width, **attrs)
        if width
        else raw.MutableHashTableV2(**attrs)
    )
    keys, values = v1.placeholder(dtype), v1.placeholder(attrs["value_dtype"])
    as_values = values.dtype.as_numpy_dtype
    insert = raw.LookupTableInsertV2(table_handle=table, keys=keys, values=values)
    replace = raw.LookupTableImportV2(table_handle=table, keys=keys, values=values)
    remove = raw.LookupTableRemoveV2(table_handle=table, keys=keys)
    every = keys_of(dtype, np.arange(300)).reshape(-1, 3)
    state = [raw.LookupTableSizeV2(table_handle=table)] + [
        raw.LookupTableFindV2(
            table_handle=table, keys=every, default_value=ints(-9, 0, *shape, dtype=as_values)
        )
        for shape in (width, (*every.shape, *width))
    ]
    steps = [state]
    for turn in range(30):
        some = keys_of(dtype, rng(turn).integers(0, 300, 3 * turn))
        feeds = {keys: some, values: ints(0, 999, len(some), *width, dtype=as_values)}
        steps += [(replace if turn == 20 else remove if turn % 3 == 0 else insert, feeds), state]
    compare(*steps, (insert, {keys: every, values: np.zeros(2, as_values)}), state)


@pytest.mark.parametrize("dtype", [tf.int64, tf.string])
@pytest.mark.parametrize(("key_shape", "value_shape"), [((), ()), ((2,), (3,))])
def test_a_dense_table_has_tensorflows_buckets(compare, dtype, key_shape, value_shape):
    def some(first, count):
        numbers = np.arange(first, first + count * max((1, *key_shape))) * 37
        return keys_of(dtype, numbers).reshape(count, *key_shape)

    table, copy = (dense_table(dtype, key_shape, value_shape) for _ in range(2))
    export = [*raw.LookupTableExportV2(table_handle=table, Tkeys=dtype, Tvalues=tf.float32)]

    def state(t):
        fallback = f(*value_shape)
        found = raw.LookupTableFindV2(table_handle=t, keys=some(0, 40), default_value=fallback)
        return [found, raw.LookupTableSizeV2(table_handle=t)]

    def insert(keys):
        return raw.LookupTableInsertV2(
            table_handle=table, keys=keys, values=f(len(keys), *value_shape)
        )

    reserved = np.broadcast_to(keys_of(dtype, np.array([-1])), (1, *key_shape))
    compare(
        export, insert(some(0, 3)), export, insert(some(0, 20)), export, state(table),
        raw.LookupTableRemoveV2(table_handle=table, keys=some(4, 5)), export, state(table),
        insert(some(50, 4)), export, insert(reserved), state(table),
        raw.LookupTableImportV2(table_handle=copy, keys=export[0], values=export[1]), state(copy),
    )  # fmt: skip


def test_tables_by_reference(compare, tmp_path):
    (tmp_path / "pairs").write_text("3, 1.5\n+4,2\n")
    attrs = {"key_dtype": tf.int64, "value_dtype": tf.float32}
    tables = [raw.HashTable(**attrs), raw.HashTable(**attrs), raw.MutableHashTable(**attrs)]
    entries = {"keys": np.int64([4, 9, 4]), "values": [1.0, 2.0, 1.0]}
    state = [
        (
            raw.LookupTableFind(table_handle=t, keys=np.int64([[3, 4, 9]]), default_value=-1.0),
            raw.LookupTableSize(table_handle=t),
            exported(t),
        )
        for t in tables
    ]
    compare(
        *state[0],
        raw.InitializeTable(table_handle=tables[0], **entries),
        raw.InitializeTableFromTextFile(
            table_handle=tables[1],
            filename=str(tmp_path / "pairs"),
            key_index=0,
            value_index=1,
            delimiter=",",
        ),
        raw.LookupTableImport(table_handle=tables[2], **entries),
        raw.LookupTableInsert(table_handle=tables[2], keys=np.int64([3]), values=[5.0]),
        raw.LookupTableInsert(table_handle=tables[0], keys=np.int64([3]), values=[5.0]),
        raw.LookupTableFind(table_handle=tables[0], keys=["a"], default_value=-1.0),
        state,
    )


def vocabulary(path, contents, **attrs):
    path.write_bytes(contents)
    table = raw.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64)
    attrs = {"key_index": -2, "value_index": -1, **attrs}
    return (
        raw.InitializeTableFromTextFileV2(table_handle=table, filename=str(path), **attrs),
        raw.LookupTableFindV2(
            table_handle=table, keys=["a", "b", "a\rb"], default_value=np.int64(-1)
        ),
    )


@pytest.mark.parametrize(
    "contents", [b"a\r\nb", b"a\rb\r", b"\xef\xbb\xbfa\nb\n", b"a\n\nb\n", b"a\na\n", b""]
)
def test_vocabularies(compare, tmp_path, contents):
    fill, find = vocabulary(tmp_path / "words", contents)
    compare(fill, find, fill, find)


def test_text_as_people_save_it(runnel, tmp_path):
    def run(fetches, targets=()):
        session = abi.Session(runnel, v1.get_default_graph().as_graph_def().SerializeToString())
        for target in targets:
            session.run([], {}, [target.name])
        return [x.tolist() for x in session.run([x.name for x in fetches])]

    with tf.Graph().as_default():
        fill, find = vocabulary(
            tmp_path / "a", b"\xef\xbb\xbf7\ta\r\n8\tb\r\n\r\n", key_index=1, value_index=0
        )
        assert run([find], [fill]) == [[7, 8, -1]]
        fill, find = vocabulary(tmp_path / "b", b"a;7\n", key_index=0, value_index=1)
        with pytest.raises(
            abi.StatusError, match=r'line 1: expected 2 columns separated by "\\t", got "a;7"'
        ):
            run([find], [fill])
        assert run(tf.io.decode_csv(["\ufeff1,a\r\n", '\ufeff"2","b"\r'], [0, ""])) == [
            [1, 2],
            [b"a", b"b"],
        ]
        with pytest.raises(
            abi.StatusError, match='expected 2 fields separated by "," in record 0, got 1: "1;a"'
        ):
            run(tf.io.decode_csv(["1;a"], [0, ""]))
