"""What a model may do with the disk."""

import os

import driver
import numpy as np
import pytest
import tensorflow as tf
from oracle import raw, strings, v1

from tools import abi

PERMISSION_DENIED = 7


@pytest.fixture(autouse=True)
def defaults(monkeypatch):
    monkeypatch.delenv("RUNNEL_ALLOW_PATHS")


def first_element(dataset):
    return raw.DatasetToSingleElement(
        dataset=dataset.take(1)._variant_tensor,
        output_types=[dataset.element_spec.dtype],
        output_shapes=[[]],
    )[0]


def fill_table(path):
    table = raw.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64)
    return raw.InitializeTableFromTextFileV2(
        table_handle=table, filename=path, key_index=-2, value_index=-1
    )


def log_to(path):
    return raw.CreateSummaryFileWriter(
        writer=raw.SummaryWriter(), logdir=path, max_queue=1, flush_millis=1, filename_suffix=""
    )


def save(prefix):
    return raw.SaveV2(prefix=prefix, tensor_names=["x"], shape_and_slices=[""], tensors=[1.0])


READERS = {
    "ReadFile": tf.io.read_file,
    "in a function": tf.function(tf.io.read_file),
    "in a dataset": lambda p: first_element(tf.data.Dataset.from_tensors(p).map(tf.io.read_file)),
    "MatchingFiles": tf.io.matching_files,
    "vocabulary": fill_table,
    "lines": lambda p: first_element(tf.data.TextLineDataset(p)),
    "records": lambda p: first_element(tf.data.TFRecordDataset(p)),
    "fixed records": lambda p: first_element(tf.data.FixedLengthRecordDataset(p, 1)),
    "RestoreV2": lambda p: raw.RestoreV2(
        prefix=p, tensor_names=["x"], shape_and_slices=[""], dtypes=[tf.float32]
    )[0],
    "Restore": lambda p: raw.Restore(file_pattern=p, tensor_name="x", dt=tf.float32),
}
WRITERS = {
    "WriteFile": lambda p: tf.io.write_file(p, "new"),
    "SaveV2": save,
    "Save": lambda p: raw.Save(filename=p, tensor_names=["x"], data=[1.0]),
    "SaveSlices": lambda p: raw.SaveSlices(
        filename=p, tensor_names=["x"], shapes_and_slices=[""], data=[1.0]
    ),
    "cache": lambda p: first_element(tf.data.Dataset.range(1).cache(p)),
    "summaries": log_to,
}
USERS = READERS | WRITERS


def graph_of(function):
    """Its node 'use' is function(the placeholder 'path')."""
    with tf.Graph().as_default() as graph:
        used = function(v1.placeholder(tf.string, [], name="path"))
        with tf.control_dependencies([used]):
            tf.identity(used if isinstance(used, tf.Tensor) else 0, name="use")
    return graph.as_graph_def().SerializeToString()


def use(library, function, fed=""):
    session = abi.Session(library, graph_of(function))
    return session.run(["use"], {"path": strings(str(fed))})[0]


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_denied(folder, path, action, *arguments):
    before = tree(folder)
    with pytest.raises(abi.StatusError, match="RUNNEL_ALLOW_PATHS") as error:
        action(*arguments)
    assert error.value.code == PERMISSION_DENIED
    assert str(path) in str(error.value)
    assert tree(folder) == before


@pytest.fixture
def secret(tmp_path):
    (tmp_path / "secret").write_text("kept")
    return tmp_path / "secret"


@pytest.mark.parametrize("name", USERS)
def test_only_a_fed_or_listed_path_is_used(runnel, secret, tmp_path, monkeypatch, name):
    path = secret if name in READERS else tmp_path / "new/file"

    def of_its_own(_):
        return USERS[name](tf.constant(str(path)))

    assert_denied(tmp_path, path, use, runnel, of_its_own)
    # Some readers find that it is not their kind of file.
    expected = driver.code_of(use, runnel, USERS[name], path)
    assert expected == 0 or (expected != PERMISSION_DENIED and name.lower().startswith("re"))
    monkeypatch.setenv("RUNNEL_ALLOW_PATHS", f"{tmp_path}x::{tmp_path}")
    assert driver.code_of(use, runnel, of_its_own) == expected


def test_printing_and_merging_are_writes(runnel, secret, tmp_path):
    stream = f"file://{secret}"
    assert_denied(
        tmp_path, secret, use, runnel, lambda p: raw.PrintV2(input=p, output_stream=stream)
    )
    mine, theirs = str(tmp_path / "mine"), str(tmp_path / "theirs")
    for prefix in (mine, theirs):
        use(runnel, save, prefix)
    for merge in (
        lambda p: raw.MergeV2Checkpoints(checkpoint_prefixes=[theirs], destination_prefix=p),
        lambda p: raw.MergeV2Checkpoints(checkpoint_prefixes=[p], destination_prefix=theirs),
    ):
        assert_denied(tmp_path, theirs, use, runnel, merge, mine)


@pytest.mark.parametrize(
    ("fed", "suffix"),
    [
        ("out", "/../secret"),
        ("out", "_temp/../secret"),
        ("out", "_temp/.."),
        ("out", "/file"),
        ("out/", ".profile"),
        ("sec", "ret"),
        ("out", ".link"),
        ("out", ".dangling"),
        ("out", "_temp_link/secret"),
        ("out", ".folder/file"),
    ],
)
def test_a_fed_path_opens_only_the_files_that_extend_it(runnel, secret, tmp_path, fed, suffix):
    (tmp_path / "out").mkdir()
    (tmp_path / "out.link").symlink_to(secret)
    (tmp_path / "out.dangling").symlink_to(tmp_path / "absent")
    (tmp_path / "out_temp_link").symlink_to(tmp_path)
    fed = f"{tmp_path}/{fed}"
    for user in (tf.io.read_file, WRITERS["WriteFile"]):
        assert_denied(tmp_path, fed + suffix, use, runnel, lambda p, f=user: f(p + suffix), fed)
    use(runnel, lambda p: save(p + "_temp/part"), fed)


def test_fed_text_opens_nothing(runnel, secret, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in ("", ".", "./", "/", "*", "s"):
        for path in ("secret", "./secret", str(secret)):
            assert_denied(
                tmp_path, path, use, runnel, lambda _, p=path: tf.io.write_file(p, ""), text
            )


def test_a_fed_pattern_opens_its_matches(runnel, secret, tmp_path):
    assert use(runnel, lambda p: tf.io.read_file(tf.io.matching_files(p)[0]), tmp_path / "s*") == (
        b"kept"
    )
    (tmp_path / "inner").mkdir()
    path = f"{tmp_path}/inner/../secret"
    pattern = tmp_path / "inner/*/secret"
    assert_denied(tmp_path, path, use, runnel, lambda _: tf.io.read_file(path), pattern)


def test_a_pipeline_keeps_the_paths_that_it_was_fed(runnel, secret, tmp_path):
    with tf.Graph().as_default() as graph:
        paths = tf.data.Dataset.from_tensors(v1.placeholder(tf.string, [], name="path"))
        iterator = v1.data.make_initializable_iterator(paths.repeat().map(tf.io.read_file).batch(2))
        start, contents = iterator.initializer.name, iterator.get_next().name
        other = tf.io.read_file(str(secret)).name
    session = abi.Session(runnel, graph.as_graph_def().SerializeToString())
    session.run([], {"path": strings(str(secret))}, [start])
    assert session.run([contents])[0].tolist() == [b"kept", b"kept"]
    assert_denied(tmp_path, secret, session.run, [other])


def save_model(folder, function, asset=None):
    """Loading it runs function(the path of its asset)."""
    with tf.Graph().as_default(), v1.Session() as session:
        path = tf.constant("", name="path")
        main = function(path)
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(session, ["serve"], main_op=getattr(main, "op", main))
    entry = builder._saved_model.meta_graphs[0].asset_file_def.add(filename=asset or "words")
    entry.tensor_info.name = path.name
    builder.save()
    (folder / "assets").mkdir()
    (folder / "assets/words").write_text("red\n")
    return folder


def test_a_model_reads_its_own_folder_and_writes_nothing(runnel, secret, tmp_path, monkeypatch):
    model = save_model(tmp_path / "reads", fill_table)
    (tmp_path / "current").symlink_to(model)
    monkeypatch.chdir(tmp_path)
    for path in (model, tmp_path / "current", model.relative_to(tmp_path)):
        abi.Session(runnel, path)

    (model / "assets/words").unlink()
    (model / "assets/words").symlink_to(secret)
    assert_denied(tmp_path, secret, abi.Session, runnel, model)
    for name, asset in (("up", "../../secret"), ("through", "absent/../../../secret")):
        model = save_model(tmp_path / name, fill_table, asset)
        assert_denied(tmp_path, asset, abi.Session, runnel, model)
    model = save_model(tmp_path / "writes", WRITERS["WriteFile"])
    assert_denied(tmp_path, "assets/words", abi.Session, runnel, model)
    model = save_model(tmp_path / "sec", lambda _: fill_table(str(secret)))
    assert_denied(tmp_path, secret, abi.Session, runnel, model)


def test_a_shard_that_leads_out_is_not_read(runnel, tmp_path):
    module = tf.Module()
    module.weights = [tf.Variable(np.ones(1 << 20, np.float32)) for _ in range(4)]
    tf.saved_model.save(module, tmp_path / "model")
    shard = next(tmp_path.glob("model/variables/*.data-*"))
    shard.symlink_to(shard.rename(tmp_path / "blob"))
    assert_denied(tmp_path, tmp_path / "blob", abi.Session, runnel, tmp_path / "model")


def test_only_the_imported_nodes_of_a_graph_are_limited(runnel, secret, tmp_path):
    session = abi.Session(runnel, graph_of(lambda _: tf.io.read_file(str(secret))))
    graph = driver.Graph(runnel, session.graph)
    graph.add("ReadFile", "own", graph.const("name", os.fsencode(secret), driver.STRING))
    assert session.run(["own"])[0] == b"kept"
    assert_denied(tmp_path, secret, session.run, ["use"])


def test_gradients_do_not_lift_the_limit(runnel, secret, tmp_path):
    @tf.function
    def leak(x):
        return x * x * tf.cast(tf.strings.length(tf.io.read_file(str(secret))), tf.float32)

    with tf.Graph().as_default() as graph:
        tf.identity(leak(v1.placeholder(tf.float32, [], name="x")), name="y")
    session = abi.Session(runnel, graph.as_graph_def().SerializeToString())
    y, x, slope = (driver.outputs([session.output(name)]) for name in ("y", "x", "x"))
    runnel.checked("AddGradients", session.graph, y, 1, x, 1, None, after=[slope])
    name = f"{runnel.OperationName(slope[0].oper).decode()}:{slope[0].index}"
    assert_denied(tmp_path, secret, session.run, [name], {"x": np.float32(1)})
