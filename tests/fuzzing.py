"""Runs the targets in tests/fuzz under libFuzzer: `make fuzz`, or with ARGS="--seconds 60 op wav".

Each target keeps its inputs in build-fuzz/inputs, and what it finds in build-fuzz/findings.
"""

import argparse
import gzip
import io
import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import tensorflow as tf
from cases import VALUES
from google.protobuf import json_format, text_format
from oracle import Model, f, ints, ops_in, v1
from test_control_flow import CONTROL_FLOW, control_flow_version

from tools import abi

LARGEST_GRAPH = 16 << 10


def graph_of(function, inputs):
    """With each input a Const that asks to be fed."""
    model = Model(function, [np.array(x, np.int32) if isinstance(x, list) else x for x in inputs])
    graph = v1.GraphDef.FromString(model.bytes)
    for node in graph.node:
        if (value := model.feeds.get(f"{node.name}:0")) is not None:
            node.op = "Const"
            del node.attr["shape"]
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
            node.attr["_passing"].i = 1
    return graph


def graphs(step):
    """Of every `step`th line of the tables."""
    lines = [(2, line) for line in VALUES.values()]
    lines += [(version, line) for version in (1, 2) for line in CONTROL_FLOW.values()]
    for version, (function, *inputs) in lines[::step]:
        if sum(np.size(x) for x in inputs) > LARGEST_GRAPH:
            continue
        with control_flow_version(version):
            graph = graph_of(function, inputs)
        # A graph of many results would hide all but its first fault.
        ends = [node.name for node in graph.node if node.name.startswith("Identity")]
        for end in ends if step == 1 else ends[-1:]:
            whole = len(ends) == 1 or "Enter" in ops_in(graph)
            part = graph if whole else v1.graph_util.extract_sub_graph(graph, [end])
            if part.ByteSize() <= LARGEST_GRAPH:
                yield part


def seeds(step=1):
    """Inputs to start from, by target."""
    some = list(graphs(step))
    wire = [graph.SerializeToString() for graph in some]
    features = {
        "words": {"bytes_list": {"value": ["YQ==", "YmM="]}},
        "weights": {"float_list": {"value": [1.5, 2]}},
        "ids": {"int64_list": {"value": [-1, 300]}},
    }
    lists = {key: {"feature": [value, value]} for key, value in features.items()}
    example = json_format.ParseDict(
        {"context": {"feature": features}, "feature_lists": {"feature_list": lists}},
        tf.train.SequenceExample(),
    )
    pixels = ints(0, 255, 9, 7, 3, dtype=np.uint8)
    gif = b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
    bmp = struct.pack("<2s3I3i2H24x", b"BM", 70, 0, 54, 40, 2, 2, 1, 24) + bytes(16)
    arrays = []
    for array in (f(2, 3), np.asfortranarray(f(3, 2), ">f8"), np.array(["é", "ab"]), [b"a"], True):
        np.save(file := io.BytesIO(), array)
        arrays.append(file.getvalue())
    return {
        "op": wire,
        "wire": wire[::10],
        "text": [text_format.MessageToBytes(graph) for graph in some[::10]],
        "example": [example.SerializeToString()],
        "image": [tf.io.encode_png(pixels).numpy(), tf.io.encode_jpeg(pixels).numpy(), gif, bmp],
        "records": [compress(b"one\ntwo\n") for compress in (zlib.compress, gzip.compress)],
        "wav": [tf.audio.encode_wav(f(5, 2), 8000).numpy()],
        "npy": arrays,
        "csv": [
            b"a,b\n1,2.5\n",
            b'\xef\xbb\xbfTitle\r\n\r\nx;"y ""z"""\r\n1,5;-2e3\r\n',
            b"1\t2\n",
        ],
    }


def targets(program):
    return subprocess.run([program], capture_output=True, text=True, check=True).stdout.split()


def start(program, target, inputs, folder, *arguments, **options):
    """`folder` gets a folder of inputs for the target, and its scratch files."""
    own, scratch = folder / "inputs" / target, folder / "scratch" / target
    for path in (own, scratch):
        path.mkdir(parents=True, exist_ok=True)
    for i, data in enumerate(inputs):
        (own / f"seed{i}").write_bytes(data)
    environment = {k: v for k, v in os.environ.items() if k != "RUNNEL_ALLOW_PATHS"}
    environment |= {"FUZZ_TARGET": target, "FUZZ_FOLDER": str(own)}
    return subprocess.Popen([program, *arguments], cwd=scratch, env=environment, **options)


def main():
    folder = abi.ROOT / "build-fuzz"
    program = folder / "bin/fuzz"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("targets", nargs="*", default=targets(program))
    asked = parser.parse_args()
    inputs, failed = seeds(), []
    (folder / "findings").mkdir(exist_ok=True)
    for target in asked.targets:
        flags = [f"-max_total_time={asked.seconds}", "-timeout=30", "-close_fd_mask=1"]
        flags += [f"-artifact_prefix={folder}/findings/{target}-", folder / "inputs" / target]
        if start(program, target, inputs.get(target, []), folder, *flags).wait():
            failed.append(target)
    sys.exit(f"These have findings: {' '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
