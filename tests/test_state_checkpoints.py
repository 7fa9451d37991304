"""Checkpoints of both versions pass between Runnel and TensorFlow, and survive a failed save."""

import os

import numpy as np
import pytest
import tensorflow as tf
from interruption import interruptions
from oracle import assert_all_close, f, ints, raw, strings, v1
from test_state import compare  # noqa: F401

from tools import abi

TENSORS = {
    "matrix": f(6, 4),
    "large": f(300, 500),
    "text": strings([["a", ""], ["b" * 200, "c"]]),
    "flags": f(3) > 0,
    "step": np.int64(-7),
    "empty": f(0, 3),
    "complex": f(3).astype(np.complex128) * 1j,
    **{f"as/{t}": ints(-99, 99, 5).astype(t) for t in ("int8", "uint8", "int16", "float16")},
    "scalar": np.float32(2),
}
NAMES, VALUES = list(TENSORS), list(TENSORS.values())
WHOLE = [""] * len(NAMES)


def run(library, build):
    with tf.Graph().as_default() as graph:
        items = tf.nest.flatten(build())
    session = abi.Session(library, graph.as_graph_def().SerializeToString())
    fetches = [x.name for x in items if isinstance(x, tf.Tensor)]
    return session.run(fetches, {}, [x.name for x in items if isinstance(x, tf.Operation)])


def save(path, version, names=NAMES, slices=WHOLE, values=VALUES):
    if version == 2:
        return raw.SaveV2(prefix=path, tensor_names=names, shape_and_slices=slices, tensors=values)
    if any(slices):
        return raw.SaveSlices(
            filename=path, tensor_names=names, shapes_and_slices=slices, data=values
        )
    return raw.Save(filename=path, tensor_names=names, data=values)


def restore(path, names=NAMES, slices=WHOLE):
    dtypes = [tf.as_dtype(TENSORS[name].dtype) for name in names]
    return raw.RestoreV2(prefix=path, tensor_names=names, shape_and_slices=slices, dtypes=dtypes)


@pytest.fixture(params=["ours to TensorFlow", "TensorFlow's to ours"])
def pair(request, runnel, tensorflow):
    """The library that writes, and the one that reads."""
    return (runnel, tensorflow) if request.param.startswith("ours") else (tensorflow, runnel)


@pytest.mark.parametrize("version", [1, 2])
def test_whole_tensors(pair, tmp_path, version):
    path = str(tmp_path / "saved")
    run(pair[0], lambda: save(path, version, ["old"], [""], [f(3)]))
    run(pair[0], lambda: save(path, version))
    assert_all_close(run(pair[1], lambda: restore(path)), VALUES, 1e-30)
    assert len(os.listdir(tmp_path)) == version


@pytest.mark.parametrize("version", [1, 2])
def test_slices_in_several_files(pair, tmp_path, version):
    x = TENSORS["matrix"]
    parts = [(["6 4 0,2:-", "6 4 2,4:0,1"], [x[:2], x[2:, :1]]), (["6 4 2,4:1,3"], [x[2:, 1:]])]
    base, merged = str(tmp_path / "parts/part"), str(tmp_path / "merged")
    (tmp_path / "parts").mkdir()

    def write():
        paths = [raw.ShardedFilename(basename=base, shard=i, num_shards=2) for i in range(2)]
        saves = [
            save(path, version, ["matrix"] * len(values), slices, values)
            for path, (slices, values) in zip(paths, parts, strict=True)
        ]
        if version == 1:
            return saves
        with tf.control_dependencies(saves):
            return raw.MergeV2Checkpoints(checkpoint_prefixes=paths, destination_prefix=merged)

    def read():
        path = merged if version == 2 else raw.ShardedFilespec(basename=base, num_shards=2)
        return restore(path, ["matrix"], [""]), restore(path, ["matrix"], ["6 4 1,3:0,2"])

    run(pair[0], write)
    assert_all_close(run(pair[1], read), [x, x[1:4, :2]])
    assert os.path.exists(tmp_path / "parts") == (version == 1)


def test_v1_ops_and_their_errors(compare, tensorflow, tmp_path):  # noqa: F811
    path = str(tmp_path / "saved")
    run(tensorflow, lambda: save(path, 1))
    (tmp_path / "junk").write_bytes(b"junk" * 50)

    def whole(name, dtype=tf.float32, source=path):
        return raw.Restore(file_pattern=source, tensor_name=name, dt=dtype)

    def part(spec):
        hidden = v1.placeholder_with_default(spec, [])
        return raw.RestoreSlice(
            file_pattern=path, tensor_name="matrix", shape_and_slice=hidden, dt=tf.float32
        )

    compare(
        whole("large"), whole("text", tf.string, path[:-1] + "?"), part("6 4 1,2:-"), part(""),
        part("6 5 1,2:-"), part("6 4"), whole("matrx"),
        whole("matrix", tf.int32),
        whole("matrix", source=path + "x"), whole("matrix", source=str(tmp_path / "junk")),
    )  # fmt: skip


def test_bad_saves(compare, tmp_path):  # noqa: F811
    path = str(tmp_path / "saved")

    def hidden(value):
        return v1.placeholder_with_default(value, None)

    compare(
        save(path, 2, ["a", "a"], ["", ""], [f(2), f(2)]),
        save(path, 2, hidden(["a"]), hidden([""]), [f(2), f(2)]),
        *(save(path, version, ["a"], ["4 0,3"], [f(2)]) for version in (1, 2)),
        raw.MergeV2Checkpoints(checkpoint_prefixes=[path + "x"], destination_prefix=path),
    )


@pytest.mark.parametrize("sharded", [False, True])
def test_a_saver(runnel, tmp_path, sharded):
    with tf.Graph().as_default() as graph:
        variables = [
            v1.Variable(f(9, 2), name="a"),
            v1.Variable(f(3), name="b", use_resource=False),
        ]
        initializer = v1.global_variables_initializer()
        saver = v1.train.Saver(variables, sharded=sharded).saver_def
    session = abi.Session(runnel, graph.as_graph_def().SerializeToString())
    session.run([], {}, [initializer.name])
    for _ in range(2):
        path = strings(str(tmp_path / "model"))
        session.run([saver.save_tensor_name], {saver.filename_tensor_name: path})
    assert sorted(os.listdir(tmp_path)) == ["model.data-00000-of-00001", "model.index"]
    assert_all_close([tf.train.load_variable(str(tmp_path / "model"), "a")], [f(9, 2)])


def test_a_checkpoint_that_links_lead_to_is_left_alone(runnel, tmp_path):
    run(runnel, lambda: save(str(tmp_path / "first"), 2))
    for suffix in (".index", ".data-00000-of-00001"):
        (tmp_path / f"second{suffix}").symlink_to(tmp_path / f"first{suffix}")
    run(runnel, lambda: save(str(tmp_path / "second"), 2, ["step"], [""], [np.int64(1)]))
    assert_all_close(run(runnel, lambda: restore(str(tmp_path / "first"))), VALUES)


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("how", ["V1", "V2", "merged"])
def test_an_interrupted_save_leaves_a_whole_checkpoint(runnel, tensorflow, tmp_path, how, fault):
    path, names = str(tmp_path / "work/saved"), ["large", "matrix"]

    def write(values):
        if how != "merged":
            return save(path, int(how[1]), names, ["", ""], values)
        paths = [f"{path}_temp/{name}" for name in names]
        saves = [save(p, 2, [n], [""], [x]) for p, n, x in zip(paths, names, values, strict=True)]
        with tf.control_dependencies(saves):
            return raw.MergeV2Checkpoints(checkpoint_prefixes=paths, destination_prefix=path)

    old, new = ([TENSORS[name] * factor for name in names] for factor in (1, 2))
    run(runnel, lambda: write(old))
    with tf.Graph().as_default() as graph:
        tf.group(write(new), name="all")
    (tmp_path / "graph").write_bytes(graph.as_graph_def().SerializeToString())
    action = "abi.Session(library, (folder / 'graph').read_bytes()).run([], {}, ['all'])"
    factors = []
    for state in interruptions(tmp_path, action, fault):
        got = run(tensorflow, lambda state=state: restore(f"{state}/saved", names, ["", ""]))
        factors.append(got[1][0, 0] / old[1][0, 0])
        assert_all_close(got, new if factors[-1] == 2 else old)
    assert factors[0] == 1
    assert factors[-1] == 2
    assert factors == sorted(factors)
