"""runnel show, bench and profile."""

import json
import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import tensorflow as tf
from command import Command
from oracle import f, v1

LAYERS = {"first": (8, 16), "second": (16, 4)}


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspected")
    module = tf.Module()
    module.kernels = {name: tf.Variable(f(*shape), name=name) for name, shape in LAYERS.items()}

    @tf.function(input_signature=[tf.TensorSpec([None, 8], name="x")])
    def serve(x):
        for name in LAYERS:
            with tf.name_scope(name):
                x = tf.nn.relu(x @ module.kernels[name])
        return {"y": x}

    tf.saved_model.save(module, str(folder / "model"), serve)
    return Command(folder)


def texts_of(path):
    nodes = ET.parse(path).iterfind(".//{*}g[@class='node']")
    return [[text.text for text in node.iterfind("{*}text")] for node in nodes]


def test_show_lists_variables_checkpoints_and_ops(command):
    shown = command.json("show", "model", "--variables", "--ops")
    [signature] = shown["signatures"]
    assert signature["inputs"] == [
        {"name": "x", "dtype": "float32", "shape": [None, 8], "tensor": "serving_default_x:0"}
    ]
    assert {v["name"]: tuple(v["shape"]) for v in shown["variables"]} == LAYERS
    stored = tf.train.list_variables(str(command.folder / "model/variables/variables"))
    assert [(t["name"], t["shape"]) for t in shown["checkpoint"]["tensors"]] == stored
    assert (shown["ops"]["MatMul"], shown["ops"]["Relu"]) == (2, 2)
    assert "RestoreV2" not in shown["ops"]
    text = " ".join(command.text("show", "model", "--variables", "--ops").split())
    assert "2 variables, 192 numbers, 768 bytes first float32 [8,16] second float32 [16,4]" in text
    assert "2 MatMul" in text
    for path in ("variables", "variables/variables", "variables/variables.index"):
        assert command.json("show", f"model/{path}")["tensors"] == shown["checkpoint"]["tensors"]


def test_a_graph_runs_from_its_checkpoint(tmp_path):
    with tf.Graph().as_default() as graph, v1.Session() as session:
        tf.multiply(v1.placeholder(tf.float32, [], "x"), v1.Variable(3.0, name="k"), name="y")
        session.run(v1.global_variables_initializer())
        v1.train.Saver().save(session, str(tmp_path / "run/model.ckpt"), 7)
    command = Command(tmp_path)
    command.write("graph.pb", graph.as_graph_def().SerializeToString())
    for model in ("run/model.ckpt-7.meta", "graph.pb --checkpoint run", "graph.pb --init init"):
        assert command.json("run", *model.split(), "2", "--fetch", "y") == {"y": 6}
    assert command.json("show", "run")["tensors"] == [
        {"name": "k", "dtype": "float32", "shape": []}
    ]


def test_the_plan_has_the_original_names_and_the_arithmetic(command):
    for rows in (1, 4096):  # The larger is fused into strips.
        steps = command.json("show", "model", "--plan", "--batch", rows)["plan"]["steps"]
        assert [node.split("/")[0] for step in steps for node in step["nodes"]] == list(LAYERS)
        assert sum(step["operations"] for step in steps) == 2 * rows * (8 * 16 + 16 * 4)


def test_a_convolution_counts_by_its_definition(tmp_path):
    command = Command(tmp_path)
    command.model(
        lambda x: {"y": tf.nn.conv2d(x, f(3, 3, 2, 5), 2, "SAME")}, x=("float32", [None] * 3 + [2])
    )
    [step] = command.json("show", "model.pb", "--plan", "--shape", "1,8,6,2")["plan"]["steps"]
    assert step["operations"] == 2 * (4 * 3 * 5) * (3 * 3 * 2)


def test_drawings(command):
    assert command.text("show", "model", "--draw", "graph.svg") == ""
    assert sorted(texts_of(command.folder / "graph.svg")) == [
        ["first/Relu", "Relu", "[?,16]"],
        ["first/matmul", "MatMul", "weights [8,16]", "[?,16]"],
        ["second/Relu", "Relu", "[?,4]"],
        ["second/matmul", "MatMul", "weights [16,4]", "[?,4]"],
        ["x", "float32 [?,8]"],
        ["y", "float32 [?,4]"],
    ]
    for options in (["--depth", 1], ["--plan"]):
        dot = command.text("show", "model", *options, "--draw", "-")
        titles = dict(re.findall(r"(n\d+) \[label=<<b>(\w+)", dot))
        edges = {(titles[a], titles[b]) for a, b in re.findall(r"(n\d+) -> (n\d+)", dot)}
        assert edges == {("x", "first"), ("first", "second"), ("second", "y")}
    lacking = command("show", "model", "--draw", "graph.svg", env={"PATH": "/nowhere"})
    assert (lacking.returncode, b"Install Graphviz" in lacking.stderr) == (5, True)
    assert len(texts_of(command.folder / "graph.svg")) == 6


def test_an_unrolled_loop_is_drawn_once(tmp_path):
    def repeat(x):
        kernel = tf.constant(f(8, 8))
        return {
            "y": tf.while_loop(lambda i, _: i < 50, lambda i, h: (i + 1, h @ kernel), (0, x))[1]
        }

    command = Command(tmp_path)
    command.model(repeat, x=("float32", [1, 8]))
    command.text("show", "model.pb", "--plan", "--fetch", "y", "--draw", "plan.svg")
    boxes = texts_of(tmp_path / "plan.svg")
    assert (len(boxes), boxes[1][-1]) == (3, "50 times")


def test_names_stay_text_in_a_drawing(tmp_path):
    name = r'<b>"\N&amp;>];'
    command = Command(tmp_path)
    command.write("g.pbtxt", f'node {{name: {json.dumps(name + chr(9))} op: "<i>"}}')
    command.text("show", "g.pbtxt", "--draw", "g.svg")
    assert [name + r"\t", "<i>"] in texts_of(tmp_path / "g.svg")


def test_a_wrapped_name_stays_text(tmp_path):
    names = ["a" * length + r"\N\\G" for length in range(36, 46)]
    command = Command(tmp_path)
    command.write("g.pbtxt", "".join(f'node {{name: {json.dumps(n)} op: "X"}}' for n in names))
    command.text("show", "g.pbtxt", "--draw", "g.svg")
    assert {"".join(lines) for lines in texts_of(tmp_path / "g.svg")} >= {n + "X" for n in names}


def test_bench(command):
    result = command.json("bench", "model", "--batch", 32, "--seconds", 0.01, "--threads", 1)
    assert result["inputs"] == [
        {"name": "x", "dtype": "float32", "shape": [32, 8], "made_up": True}
    ]
    latency = result["latency_seconds"]
    ordered = [latency[name] for name in ("min", "p50", "p90", "p99", "max")]
    assert ordered == sorted(ordered)
    assert result["rows_per_second"] == pytest.approx(32 / latency["mean"])
    assert result["peak_bytes"] >= result["resident_bytes"] > 1e6
    text = command.text("bench", "model", command.write("x.npy", f(5, 8)), "--seconds", 0)
    for line in ("input +x +float32 \\[5,8\\]$", "load +[0-9.]+ .?s$", "of 3 runs$", "rows/s$"):
        assert re.search(line, text, re.MULTILINE)


def test_bench_makes_up_files_to_decode(tmp_path):
    command = Command(tmp_path)
    command.model(
        lambda a, b: {"sound": tf.audio.decode_wav(a).audio, "image": tf.io.decode_jpeg(b)},
        a=("string", []),
        b=("string", []),
    )
    assert command.json("bench", "model.pb", "--seconds", 0)["runs"] == 3


def test_profile(command):
    result = command.json("profile", "model", "--seconds", 0.01, "--trace", "trace.json")
    steps = result["steps"]
    assert result["seconds"] == pytest.approx(sum(step["seconds"] for step in steps))
    for step in steps:
        assert step["gflops"] == pytest.approx(step["operations"] / step["seconds"] / 1e9)
    events = json.loads((command.folder / "trace.json").read_text())["traceEvents"][1:]
    assert [[event["name"]] for event in events] == [step["nodes"] for step in steps]
    assert np.isclose(events[0]["ts"] + events[0]["dur"], events[1]["ts"])
    text = command.text("profile", "model", "--seconds", 0, "--top", 1, "--print-after", "lowering")
    assert text.startswith("after lowering:\n")
    assert text.count("_MatMul+clamp") == 1
