import numpy as np
import pytest
import runnel
import tensorflow as tf
from runnel import errors


@pytest.fixture(scope="module")
def graph_def():
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, name="x")
        total = tf.compat.v1.Variable(0.0, name="total", use_resource=False)
        tf.compat.v1.assign_add(total, tf.reduce_sum(tf.square(x, name="square")), name="add")
        tf.split(x, 2, name="halves")
        tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[], name="handle")
    definition = graph.as_graph_def()
    definition.node.add(name="custom", op="NoSuchOp")
    definition.node.add(name="copy", op="Identity", input=["custom"]).attr["T"].type = 3
    return definition


@pytest.fixture
def session(graph_def):
    return runnel.Session(graph_def.SerializeToString())


def test_results_have_the_form_of_the_fetches(session):
    feeds = {"x:0": [1, 2]}
    assert session.run("square", feeds).tolist() == [1, 4]
    assert session.run(("halves:1", "halves:0"), feeds) == [[2], [1]]
    assert session.run({"last": "halves:1"}, feed_dict=feeds) == {"last": [2]}


def test_targets_run_and_any_tensor_may_be_fed(session):
    with pytest.raises(errors.FailedPreconditionError, match="'total' is uninitialized"):
        session.run("total")
    assert session.run(targets="total/Assign") == []
    session.run([], {"square": [3, 4]}, targets=["add"])
    assert session.run("total") == 7


def test_a_feed_takes_the_place_of_an_op_that_is_lacking(session):
    with pytest.raises(runnel.Error, match="NoSuchOp"):
        session.run("copy")
    assert session.run("copy", {"custom": np.int32(3)}) == 3


@pytest.mark.parametrize("name", ["graph.pb", "graph.pbtxt"])
def test_a_graphs_file(graph_def, tmp_path, name):
    tf.io.write_graph(graph_def, str(tmp_path), name, as_text=name.endswith("txt"))
    assert runnel.Session(tmp_path / name).run("square", {"x": 3}) == 9
    with pytest.raises(errors.NotFoundError, match="no signatures"):
        runnel.load(tmp_path / name)(x=3)


def test_a_graph_reads_only_the_files_that_it_is_fed(tmp_path):
    (tmp_path / "note").write_text("secret")
    with tf.Graph().as_default() as graph:
        tf.io.read_file(tf.constant(str(tmp_path / "note"), name="path"), name="text")
    session = runnel.Session(graph.as_graph_def().SerializeToString())
    with pytest.raises(errors.PermissionDeniedError):
        session.run("text")
    assert session.run("text", {"path": str(tmp_path / "note")}) == b"secret"


def test_errors_name_the_cause(session):
    with pytest.raises(errors.InvalidArgumentError, match="sqare"):
        session.run("sqare")
    with pytest.raises(errors.InvalidArgumentError, match="'x"):
        session.run("square")
    with pytest.raises(errors.UnimplementedError, match="resource"):
        session.run("handle")
    with pytest.raises(TypeError, match="names of tensors"):
        session.run("square", {0: 1})
    with pytest.raises(errors.InvalidArgumentError, match="GraphDef"):
        runnel.Session(b"not a graph")
