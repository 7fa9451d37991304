"""Runs the reference's examples, as they are printed, in TensorFlow, and compares the results."""

import ast
import re

import numpy as np
import tensorflow as tf
from oracle import PLAIN, assert_close, ops_in, v1
from reference import examples, inferred, ops
from tensorflow.python.framework import op_def_library


class Example:
    """Evaluates an example as Python, in the default graph."""

    def __init__(self, folder):
        self.feeds, self.effects = {}, []
        self.names = {name: self.caller(name) for name in ops()}
        self.names |= {name: tf.as_dtype(name) for name in ["float32", "int32", "string"]}
        self.names |= {"uint8": np.uint8, "temporary": lambda name: str(folder / name)}
        self.names["feed"] = self.feeds.__setitem__

    def caller(self, name):
        def call(**arguments):
            if name == "Const":
                arguments["value"] = tf.make_tensor_proto(arguments["value"])
            for attr in ops()[name].attr:
                if attr.HasField("default_value") and attr.name not in inferred(ops()[name]):
                    arguments.setdefault(attr.name, None)
                if attr.type == "func":
                    arguments[attr.name] = self.traced(arguments[attr.name])
            with tf.control_dependencies(self.effects):
                return op_def_library.apply_op(name, **arguments)

        return call

    @staticmethod
    def traced(function):
        specs = [tf.TensorSpec(None, dtype) for dtype in function.__annotations__.values()]
        concrete = tf.function(function, autograph=False).get_concrete_function(*specs)
        concrete.add_to_graph()
        return concrete

    def run(self, code):
        """The last statement's outputs."""
        graph = v1.get_default_graph()
        # A name that a Merge takes before it is assigned stands for the Merge's first input so far.
        loop = re.search(r"Merge\(inputs=\[(\w+), (\w+)\]\)", code)
        for statement in ast.parse(code).body:
            before = len(graph.get_operations())
            exec(ast.unparse(statement), self.names)
            if loop and loop[1] in self.names:
                self.names.setdefault(loop[2], self.names[loop[1]])
            if isinstance(statement, ast.Expr):
                self.effects += graph.get_operations()[before:][-1:]
        if loop:
            (merge,) = [op for op in graph.get_operations() if op.type == "Merge"]
            merge._update_input(1, self.names[loop[2]])
        last = graph.get_operations()[-1]
        outputs = last.outputs
        if isinstance(statement, ast.Assign):
            names = re.findall(r"\w+", ast.unparse(statement.targets[0]))
            outputs = [self.names[name] for name in names if name != "_"]
        with v1.Session(config=PLAIN) as session:
            return session.run([outputs, last], self.feeds)[0]


def printed_tensors(text):
    tensors = []
    for dtype, dims, body in re.findall(r"^\S+: (\w+) (\S+) =(.*(?:\n[ \[].*)*)", text, re.M):
        if dtype == "string":
            elements = [word.encode() for word in re.findall(r'"(.*?)"', body)]
        else:
            words = re.findall(r"[^\s\[\]]+", body)
            elements = [w == "true" if dtype == "bool" else complex(w) for w in words]
            elements = elements if "complex" in dtype else np.real(elements)
        array = np.array(elements, tf.as_dtype(dtype).as_numpy_dtype)
        tensors.append(array.reshape(ast.literal_eval(dims)))
    return tensors


def test_the_printed_results_are_tensorflows(tmp_path):
    assert len(examples()) >= 100
    for op, (code, printed) in examples().items():
        try:
            with tf.Graph().as_default() as graph:
                expected = Example(tmp_path).run(code)
            assert op in ops_in(graph.as_graph_def())
            for got, want in zip(printed_tensors(printed), expected, strict=True):
                assert_close(got, want)
        except Exception as error:
            error.add_note(f"in the example of {op}")
            raise
