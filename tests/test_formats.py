"""The files that TensorFlow writes, whole and damaged."""

import shutil
import struct

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from oracle import (
    DATA_LOSS,
    INVALID_ARGUMENT,
    NOT_FOUND,
    assert_all_close,
    assert_close,
    f,
    strings,
    v1,
)
from tensorflow.core.protobuf import saved_model_pb2

from tools import abi

X = f(3, 300)


def save_v1(folder, init_key):
    """A sharded model with a partitioned variable, and a table that an asset fills."""
    (folder.parent / "words.txt").write_text("red\ngreen\n")
    with tf.Graph().as_default():
        x = v1.placeholder(tf.float32, [None, 300], name="x")
        with tf.device("/cpu:1"):
            w = v1.get_variable("w", [300, 2], partitioner=v1.fixed_size_partitioner(3))
        y = tf.add(x @ tf.convert_to_tensor(w), v1.get_variable("b", [2]), name="y")
        path = tf.constant(str(folder.parent / "words.txt"))
        table = v1.lookup.StaticHashTable(
            v1.lookup.TextFileInitializer(path, tf.int64, -1, tf.string, -2), "?"
        )
        word = tf.identity(table.lookup(tf.argmax(y, 1)), name="word")
        with v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
            session.run([v1.global_variables_initializer(), v1.tables_initializer()])
            v1.add_to_collection(init_key, v1.tables_initializer())
            builder = v1.saved_model.Builder(str(folder))
            signature = v1.saved_model.predict_signature_def({"x": x}, {"y": y, "word": word})
            builder.add_meta_graph_and_variables(
                session, ["serve"], {"serving_default": signature}, [path]
            )
            builder.save()
            expected = session.run([y, word], {x: X})
    (folder.parent / "words.txt").unlink()
    return expected


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original") / "model"
    return folder, save_v1(folder, "saved_model_main_op")


@pytest.fixture
def model(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "model")


def answers(library, folder, **options):
    return abi.Session(library, folder, **options).run(["y:0", "word:0"], {"x:0": X})


def test_shards_slices_assets_and_main_op(runnel, original):
    assert len(list(original[0].glob("variables/*.data-*-of-00002"))) == 2
    assert_all_close(answers(runnel, original[0]), original[1])


def test_legacy_init_op(runnel, tmp_path):
    expected = save_v1(tmp_path / "model", "legacy_init_op")
    assert_all_close(answers(runnel, tmp_path / "model"), expected)


def test_slices_are_assembled_into_a_whole(runnel, original):
    prefix = str(original[0] / "variables/variables")
    with tf.Graph().as_default() as graph:
        parts = tf.raw_ops.RestoreV2(
            prefix=prefix,
            tensor_names=["w", "w"],
            shape_and_slices=["", "300 2 90,120:1,1"],
            dtypes=[tf.float32] * 2,
        )
    whole = tf.train.load_variable(prefix, "w")
    got = abi.Session(runnel, graph.as_graph_def().SerializeToString()).run([x.name for x in parts])
    assert_all_close(got, [whole, whole[90:210, 1:]])


def to_text(folder):
    binary = folder / "saved_model.pb"
    message = saved_model_pb2.SavedModel.FromString(binary.read_bytes())
    binary.unlink()
    (folder / "saved_model.pbtxt").write_text(text_format.MessageToString(message))


def test_text_form(runnel, original, model):
    to_text(model)
    assert_all_close(answers(runnel, model), original[1])


@pytest.mark.parametrize("text", [False, True])
def test_tensorflow_2_model_with_an_asset(runnel, tmp_path, text):
    (tmp_path / "words.txt").write_text("red\ngreen\n")
    module = tf.Module()
    module.scale = tf.Variable(3, dtype=tf.int64)
    module.table = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(str(tmp_path / "words.txt"), tf.string, -2, tf.int64, -1), -1
    )
    serve = tf.function(
        lambda x: module.table.lookup(x) * module.scale,
        input_signature=[tf.TensorSpec([None], tf.string)],
    )
    tf.saved_model.save(module, str(tmp_path / "model"), serve)
    (tmp_path / "words.txt").unlink()
    if text:
        to_text(tmp_path / "model")
    (got,) = abi.Session(runnel, tmp_path / "model").run(
        ["StatefulPartitionedCall:0"], {"serving_default_x:0": strings(["green", "blue"])}
    )
    assert_close(got, np.int64([3, -3]))


def varint(n):
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def test_snappy_index(runnel, tensorflow, original, model):
    """Rewrites the index's one data block as a Snappy literal. TensorFlow must read it too."""
    index = model / "variables/variables.index"
    old = index.read_bytes()
    length = next(
        n for n in range(len(old)) if old[n] == 0 and old[n + 1 : n + 5] == masked_crc(old[: n + 1])
    )

    def block(data, kind):
        return data + kind + masked_crc(data + kind)

    packed = varint(length) + bytes([61 << 2]) + struct.pack("<H", length - 1) + old[:length]
    handle = varint(0) + varint(len(packed))
    entries = bytes([0, 1, len(handle)]) + b"\xff" + handle + struct.pack("<II", 0, 1)
    footer = (varint(len(packed) + 5) + varint(len(entries))) * 2
    index.write_bytes(
        block(packed, b"\1") + block(entries, b"\0") + footer.ljust(40, b"\0") + old[-8:]
    )
    assert_all_close(answers(tensorflow, model, config=TWO_CPUS), original[1])
    assert_all_close(answers(runnel, model), original[1])


TWO_CPUS = v1.ConfigProto(device_count={"CPU": 2}).SerializeToString()
DATA = "variables/variables.data-00001-of-00002"


def flip(data):
    return data[:20] + bytes([data[20] ^ 1]) + data[21:]


@pytest.mark.parametrize(
    ("file", "damage", "says"),
    [
        ("saved_model.pb", None, "saved_model.pb"),
        ("saved_model.pb", lambda data: data[:1000], "saved_model.pb' is truncated or corrupt"),
        ("saved_model.pb", lambda data: b"", "no graph at all"),
        (DATA, None, "data-00001-of-00002': No such file"),
        (DATA, lambda data: data[:100], "data-00001-of-00002' is truncated"),
        (DATA, flip, "data-00001-of-00002' is corrupt: the checksum of 'w'"),
        ("variables/variables.index", flip, "index' is truncated or corrupt: a block's checksum"),
        ("variables/variables.index", lambda data: data[:-9], "index' is truncated or corrupt"),
        ("assets/words.txt", None, "words.txt': No such file"),
    ],
)
def test_damage_gets_tensorflows_code(runnel, tensorflow, model, capfd, file, damage, says):
    path = model / file
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(abi.StatusError, match=says) as ours:
        answers(runnel, model)
    assert capfd.readouterr() == ("", "")
    with pytest.raises(abi.StatusError) as real:
        answers(tensorflow, model, config=TWO_CPUS)
    assert ours.value.code == real.value.code


def test_a_missing_index_is_reported_when_loading(runnel, model):
    (model / "variables/variables.index").unlink()
    with pytest.raises(abi.StatusError, match=r"variables\.index") as error:
        abi.Session(runnel, model)
    assert error.value.code == NOT_FOUND


def test_wrong_tags_list_the_right_ones(runnel, model):
    with pytest.raises(abi.StatusError, match=r"\{train\}; it has \{serve\}") as error:
        answers(runnel, model, tags=["train"])
    assert error.value.code == NOT_FOUND


def test_a_loaded_model_does_not_need_its_files(runnel, original, model):
    session = abi.Session(runnel, model)
    for path in model.rglob("*.*"):
        path.write_bytes(b"")
    assert_all_close(session.run(["y:0", "word:0"], {"x:0": X}), original[1])


@pytest.mark.parametrize("file", ["saved_model.pb", "variables/variables.index"])
def test_random_damage_never_crashes(runnel, model, file):
    path = model / file
    whole = path.read_bytes()
    rng = np.random.default_rng(0)
    codes = set()
    for _ in range(300):
        data = bytearray(whole)
        data[rng.integers(len(data))] = rng.choice([0, 1, 2, 3, 7, 20, 127, 255])
        path.write_bytes(data)
        try:
            answers(runnel, model)
        except abi.StatusError as error:
            codes.add(error.code)
    assert DATA_LOSS in codes
    assert 13 not in codes  # INTERNAL


def test_deep_nesting_is_refused(runnel):
    value = b""
    for _ in range(60):
        entry = b"\x12" + varint(len(value)) + value
        func = b"\x12" + varint(len(entry)) + entry
        value = b"\x52" + varint(len(func)) + func
    entry = b"\x12" + varint(len(value)) + value
    node = b"\x2a" + varint(len(entry)) + entry
    with pytest.raises(abi.StatusError, match="nested more than 100") as error:
        abi.Session(runnel, b"\x0a" + varint(len(node)) + node)
    assert error.value.code == INVALID_ARGUMENT
