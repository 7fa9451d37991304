"""Runs the call that each op's page prints, in each language, and checks the node that it makes."""

import ast
import json
import re
import subprocess

import numpy as np
import pytest
import tensorflow as tf
from conftest import BUILD
from google.protobuf import text_format
from oracle import assert_close, v1
from reference import examples, inferred, ops, pages, sections
from test_doc_examples import printed_tensors
from test_gradients import lone_node

from tools import abi
from tools.java import Java
from tools.octave import Octave

# Where an op's shape rule refuses what lone_node makes up.
ATTRIBUTES = {
    "window_size": "i: 2",
    "set_operation": "s: 'union'",
    "interpolation": "s: 'NEAREST'",
    "shape": "shape { dim { size: 1 } }",
    "output_shapes": "list { shape { dim { size: 1 } } }",
    "dense_shapes": "list { shape { dim { size: 1 } } }",
    "dense_keys": "list { s: 'dense' }",
}


def is_list(arg):
    return bool(arg.number_attr or arg.type_list_attr)


class Case:
    """A node of one op, whose inputs are variables, and what a call needs to make its like."""

    def __init__(self, op):
        self.op = op
        settable = [attr for attr in op.attr if attr.name not in inferred(op)]
        self.required = [attr for attr in settable if not attr.HasField("default_value")]
        given = {attr.name: attr.default_value for attr in settable if attr not in self.required}
        for name, text in ATTRIBUTES.items():
            given.setdefault(name, text_format.Parse(text, v1.AttrValue()))
        graph_def, _, self.outputs = lone_node(op, **given)
        *self.sources, self.node = graph_def.node
        for source in self.sources:
            source.name = f"{op.name}_{source.name}"
        self.node.input[:] = [source.name for source in self.sources]
        self.calls = sections(pages()[op.name]["Call"])

    def variable(self, language, name):
        """As the printed call spells it."""
        pattern = "_?".join(name.replace("_", "").lower()) + "_?"
        code = re.sub(r'".*?"|[.:]\w+|\w+(?=\()', "", self.calls[language])
        return re.search(rf"\b{pattern}(?=\b|_proto\b)", code)[0]

    def inputs(self, language):
        """Each input's variable, and its source or list of sources."""
        sources = iter(self.sources)
        for arg in self.op.input_arg:
            count = self.node.attr[arg.number_attr].i if arg.number_attr else 1
            if arg.type_list_attr:
                count = len(self.node.attr[arg.type_list_attr].list.type)
            taken = [next(sources) for _ in range(count)]
            yield self.variable(language, arg.name), taken if is_list(arg) else taken[0]

    def attributes(self, language, spell):
        """Each required attribute's variable, kind and value, or list of values, as spelled."""
        for attr in self.required:
            if (self.op.name, attr.name) == ("Const", "dtype") and language in ("C++", "Java"):
                continue
            value, kind = self.node.attr[attr.name], attr.type.removeprefix("list(").rstrip(")")
            field = {"string": "s", "int": "i", "float": "f", "bool": "b"}.get(kind, kind)
            if kind == attr.type:
                spelled = spell[kind](getattr(value, field))
            else:
                spelled = [spell[kind](item) for item in getattr(value.list, field)]
            yield self.variable(language, attr.name), kind, spelled

    def results(self, language):
        return [(self.variable(language, arg.name), is_list(arg)) for arg in self.op.output_arg]


SPELLING = {
    "string": lambda text: json.dumps(text.decode()),
    "int": str,
    "float": str,
    "bool": lambda flag: str(flag).lower(),
    "func": lambda function: json.dumps(function.name),
}


def enumerator(dtype):
    return (
        tf.compat.v1.AttrValue.DESCRIPTOR.fields_by_name["type"]
        .enum_type.values_by_number[dtype]
        .name
    )


def dims(shape):
    return ", ".join(str(dim.size) for dim in shape.dim)


@pytest.fixture(scope="module")
def cases():
    # As in TensorFlow, this op refuses the default of its value_shape. Its page says so.
    return [Case(op) for op in ops().values() if op.name != "MutableHashTableOfTensorsV2"]


@pytest.fixture
def folder(cases, tmp_path):
    """It has every case's inputs in sources.pb."""
    sources = v1.GraphDef(node=[source for case in cases for source in case.sources])
    (tmp_path / "sources.pb").write_bytes(sources.SerializeToString())
    return tmp_path


def check(cases, folder, printed, has_lists=True):
    """The calls' nodes are in made.pb, in order, and each call printed its outputs' indices."""
    nodes = v1.GraphDef.FromString((folder / "made.pb").read_bytes()).node
    made = [node for node in nodes if not re.fullmatch(r"\w+_x\d+", node.name)]
    for case, node, line in zip(cases, made, printed.splitlines(), strict=True):
        assert (node.op, list(node.input)) == (case.op.name, list(case.node.input))
        for attr in case.op.attr:
            got, want = (n.attr.get(attr.name, attr.default_value) for n in (node, case.node))
            assert got == want or attr.type == "tensor", (node.op, attr.name)
        if has_lists or not any(map(is_list, case.op.output_arg)):
            assert line.split() == [str(i) for i in range(len(case.outputs))], node.op


def compile_and_run(folder, compiler, source):
    (folder / "source").write_text(source)
    command = [
        *compiler,
        "-Wall",
        "-Werror",
        "source",
        f"-I{abi.ROOT}/include",
        f"-I{BUILD}/include",
    ]
    command += [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lrunnel"]
    subprocess.run(command, cwd=folder, check=True)
    return subprocess.check_output([folder / "a.out"], cwd=folder, text=True)


def test_in_c(cases, folder):
    spell = SPELLING | {
        "bool": int,
        "type": lambda t: "TF" + enumerator(t)[2:],
        "tensor": lambda _: "scalar",
        "shape": lambda s: s,
    }
    types = {
        "int": "int64_t",
        "float": "float",
        "bool": "unsigned char",
        "type": "TF_DataType",
        "tensor": "TF_Tensor*",
        "string": "const char*",
        "func": "const char*",
    }

    def array(kind, name, items):
        """With one more element, since an array cannot be empty."""
        spare = "{0}" if kind == "TF_Output" else 0
        return f"{kind} {name}[] = {{{', '.join(map(str, [*items, spare]))}}};"

    def declare(name, kind, value):
        if not isinstance(value, list):
            if kind != "shape":
                return f"{types[kind]} {name} = {value};"
            return (
                array("int64_t", name, [d.size for d in value.dim])
                + f"int {name}_rank = {len(value.dim)};"
            )
        count = f"int {name}_count = {len(value)};"
        if kind == "string":
            return (
                count
                + array("const void*", name, value)
                + array("size_t", f"{name}_lengths", [len(text) - 2 for text in value])
            )
        if kind == "shape":
            return (
                count
                + array("const int64_t*", name, [f"(int64_t[]){{{dims(s)}}}" for s in value])
                + array("int", f"{name}_ranks", [len(s.dim) for s in value])
            )
        if kind == "func":
            proto = v1.AttrValue(
                list={"func": [{"name": json.loads(f)} for f in value]}
            ).SerializeToString()
            return (
                array("char", f"{name}_proto", proto) + f"size_t {name}_proto_size = {len(proto)};"
            )
        return count + array(types[kind], name, value)

    def port(source):
        return f'{{TF_GraphOperationByName(graph, "{source.name}"), 0}}'

    def block(case):
        lines = [f'const char* name = "{case.op.name}";']
        for name, given in case.inputs("C"):
            if isinstance(given, list):
                lines += [
                    array("TF_Output", name, map(port, given)),
                    f"int {name}_count = {len(given)};",
                ]
            else:
                lines += [f"TF_Output {name} = {port(given)};"]
        lines += [declare(*attribute) for attribute in case.attributes("C", spell)]
        lines += [case.calls["C"], 'if (!op) { fprintf(stderr, "%s\\n", TF_Message(status)); }']
        if not any(map(is_list, case.op.output_arg)):
            lines += [f'printf("%d ", {name}.index);' for name, _ in case.results("C")]
        return "{" + "\n".join(lines) + 'puts("");}\n'

    source = f"""#include <stdio.h>
        #include <string.h>
        #include "tensorflow/c/c_api.h"
        static char bytes[1 << 20];
        int main(void) {{
          TF_Status* status = TF_NewStatus();
          TF_Graph* graph = TF_NewGraph();
          TF_Tensor* scalar = TF_AllocateTensor(TF_FLOAT, NULL, 0, 4);
          TF_Buffer sources = {{bytes, fread(bytes, 1, sizeof bytes, fopen("sources.pb", "rb"))}};
          TF_GraphImportGraphDef(graph, &sources, TF_NewImportGraphDefOptions(), status);
          {"".join(map(block, cases))}
          TF_Buffer* made = TF_NewBuffer();
          TF_GraphToGraphDef(graph, made, status);
          return !fwrite(made->data, made->length, 1, fopen("made.pb", "wb"));
        }}"""
    check(
        cases, folder, compile_and_run(folder, ["cc", "-std=c99", "-xc"], source), has_lists=False
    )


def test_in_cpp(cases, folder):
    spell = SPELLING | {
        "type": enumerator,
        "tensor": lambda _: "Tensor(1.F)",
        "shape": lambda s: f"PartialTensorShape{{{dims(s)}}}",
        "func": lambda f: f'NameAttrList{{{{}}, "{f.name}", {{}}}}',
    }
    types = {
        "type": "DataType",
        "shape": "PartialTensorShape",
        "func": "NameAttrList",
        "string": "std::string",
    }

    def port(source):
        return f'Named(scope, "{source.name}")'

    def block(case):
        lines = []
        for name, given in case.inputs("C++"):
            if isinstance(given, list):
                lines += [f"const InputList {name} = OutputList{{{', '.join(map(port, given))}}};"]
            else:
                lines += [f"const Output {name} = {port(given)};"]
        for name, kind, value in case.attributes("C++", spell):
            if isinstance(value, list):
                value = f"std::vector<{types.get(kind, kind)}>{{{', '.join(value)}}}"
            lines += [f"const auto {name} = {value};"]
        lines += [case.calls["C++"], *(f"Show({name});" for name, _ in case.results("C++"))]
        return "[&] {" + "\n".join(lines) + 'puts("");}();\n'

    source = f"""#include <fstream>
        #include "runnel/message_io.h"
        #include "runnel/ops.h"
        using namespace runnel;
        Output Named(const Scope& scope, const char* name) {{
          return Output(scope.graph()->FindNode(name));
        }}
        void Show(const Output& output) {{ printf("%d ", output.index()); }}
        void Show(const OutputList& list) {{ for (const Output& output : list) Show(output); }}
        int main() {{
          const Scope scope = Scope::NewRootScope();
          GraphDef def;
          scope.UpdateStatus(ReadGraphDef("sources.pb", &def));
          scope.graph()->Import(def);
          {"".join(map(block, cases))}
          fputs(scope.ToGraphDef(&def).message().c_str(), stderr);
          std::ofstream("made.pb") << SerializeAsString(def);
        }}"""
    check(cases, folder, compile_and_run(folder, ["c++", "-std=c++20", "-xc++"], source))


def test_in_java(cases, folder):
    spell = SPELLING | {
        "float": lambda number: f"{number}f",
        "type": enumerator,
        "tensor": lambda _: "Tensor.of(1f)",
        "shape": lambda shape: f"new PartialTensorShape({dims(shape)})",
        "func": lambda function: f'new NameAttrList().name("{function.name}")',
    }
    types = {"type": "DataType", "shape": "TensorShape", "func": "NameAttrList", "string": "String"}

    def port(source):
        return f'FindOutput(scope, "{source.name}")'

    def method(case):
        lines = []
        for name, given in case.inputs("Java"):
            if isinstance(given, list):
                lines += [f"var {name} = new InputList({', '.join(map(port, given))});"]
            else:
                lines += [f"var {name} = {port(given)};"]
        for name, kind, value in case.attributes("Java", spell):
            if isinstance(value, list):
                value = f"new {types.get(kind, kind)}[] {{{', '.join(value)}}}"
            lines += [f"var {name} = {value};"]
        lines += [case.calls["Java"], *(f"show({name});" for name, _ in case.results("Java"))]
        return f"static void add{case.op.name}(Scope scope) {{" + "\n".join(lines) + "}\n"

    (folder / "Calls.java").write_text(
        f"""import java.nio.file.*;
        import runnel.*;
        import runnel.ops.*;
        import static runnel.DataType.*;
        import static runnel.Runnel.*;
        class Calls {{
          static void show(Output output) {{ System.out.print(output.index() + " "); }}
          static void show(OutputVector list) {{ list.forEach(Calls::show); }}
          {"".join(map(method, cases))}
          public static void main(String[] arguments) throws Exception {{
            Scope scope = Scope.NewRootScope();
            GraphDef def = new GraphDef();
            def.ParseFromString(Files.readAllBytes(Path.of("sources.pb")));
            scope.graph().Import(def);
            {"".join(f"add{case.op.name}(scope); System.out.println();" for case in cases)}
            scope.ToGraphDef(def);
            Files.write(Path.of("made.pb"), def.SerializeAsString());
          }}
        }}"""
    )
    check(cases, folder, Java(folder).run("Calls.java"))


def test_in_octave(cases, folder):
    spell = SPELLING | {
        "type": lambda t: f'"TF{enumerator(t)[2:]}"',
        "tensor": lambda _: "single(1)",
        "shape": lambda s: f"[{dims(s)}]",
    }
    assert {case.op.name for case in cases if "g." not in case.calls["Octave"]} == {
        "Case",
        "StatelessCase",
    }
    cases = [case for case in cases if "g." in case.calls["Octave"]]

    def block(case):
        lines = ["clear -x g show;"]
        for name, given in case.inputs("Octave"):
            names = ", ".join(
                f'"{s.name}"' for s in (given if isinstance(given, list) else [given])
            )
            lines += [f"{name} = {{{names}}};" if isinstance(given, list) else f"{name} = {names};"]
        for name, kind, value in case.attributes("Octave", spell):
            if isinstance(value, list):
                value = ("[%s]" if kind in ("int", "float") else "{%s}") % ", ".join(value)
            lines += [f"{name} = {value};"]
        lines += [case.calls["Octave"], *(f"show ({name});" for name, _ in case.results("Octave"))]
        return "\n".join(lines) + 'puts ("\\n");\n'

    (folder / "calls.m").write_text(
        'g = TF_Graph ("sources.pb");\n'
        'show = @(names) printf ("%s ", regexprep (cellstr (names), ".*:", ""){:});\n'
        + "".join(map(block, cases))
        + 'clear -x g; fwrite (file = fopen ("made.pb", "wb"), g.toGraphDef ()); fclose (file);'
    )
    check(cases, folder, Octave(folder).run("calls"))


@pytest.fixture(scope="module")
def ruby(tmp_path_factory):
    home = tmp_path_factory.mktemp("ruby")
    subprocess.run(["ruby", abi.ROOT / "bindings/ruby/package/build.rb", BUILD, home], check=True)
    subprocess.run(["gem", "unpack", *home.glob("*.gem")], cwd=home, check=True)
    command = ["ruby", "-I", *home.glob("*/lib"), "-rtensorflow", "-rjson"]
    return lambda code: subprocess.check_output(command, input=code, text=True, cwd=home)


def test_in_ruby_up_to_running(cases, ruby):
    """Made-up inputs are not fit to run on, so each op reports its name instead."""
    spell = SPELLING | {
        "type": lambda t: f":{tf.as_dtype(t).name}",
        "tensor": lambda _: "1.0",
        "shape": lambda s: f"[{dims(s)}]",
    }
    for case in cases:
        is_eager = not any(arg.is_ref for arg in [*case.op.input_arg, *case.op.output_arg])
        in_graphs = [
            "Placeholder",
            "PlaceholderV2",
            "Switch",
            "Merge",
            "Enter",
            "Exit",
            "NextIteration",
            "LoopCond",
            "ControlTrigger",
        ]
        assert ("Tf." in case.calls["Ruby"]) == (is_eager and case.op.name not in in_graphs)
    cases = [case for case in cases if "Tf." in case.calls["Ruby"]]

    def tensor(source):
        return f"SAMPLES.fetch(:{tf.as_dtype(source.attr['dtype'].type).name})"

    def block(case):
        lines = []
        for name, given in case.inputs("Ruby"):
            lines += [
                f"{name} = [{', '.join(map(tensor, given))}]"
                if isinstance(given, list)
                else f"{name} = {tensor(given)}"
            ]
        for name, _, value in case.attributes("Ruby", spell):
            lines += [
                f"{name} = [{', '.join(value)}]" if isinstance(value, list) else f"{name} = {value}"
            ]
        return "puts(catch(:run) do\n" + "\n".join([*lines, case.calls["Ruby"]]) + "end)\n"

    printed = ruby(
        """LIBRARY = Tf.const_get(:Library).singleton_class
           NAMES = {}
           Tf.add_function("\\n\\n\\n\\bfunction") # A FunctionDef of only that name.
           LIBRARY.prepend(Module.new do
             def TFE_NewOp(_context, name, _status) = super.tap { NAMES[_1.address] = name }
           end)
           SAMPLES = %i[float16 float32 float64 int8 int32 int64 uint8 uint64 qint8 complex64]
             .to_h { [_1, Tf.constant(1, dtype: _1)] }
             .merge(string: Tf.constant("a"), bool: Tf.constant(true), variant: Tf.optional_none,
                    resource: Tf.dummy_memory_cache)
           LIBRARY.prepend(Module.new { def TFE_Execute(op, *) = throw(:run, NAMES[op.address]) })
        """
        + "".join(map(block, cases))
    )
    assert printed.split() == [case.op.name for case in cases]


def test_in_ruby_on_the_examples(cases, ruby):
    """Those that are one call, on literals, and leave the optional attributes alone."""
    code, expected = "", []
    for case in cases:
        text, printed = examples().get(case.op.name, ("", ""))
        try:
            (statement,) = ast.parse(text).body
            given = {k.arg: ast.literal_eval(k.value) for k in statement.value.keywords}
        except ValueError:
            continue
        needed = {part.name for part in [*case.op.input_arg, *case.required]}
        if set(given) == needed and case.op.output_arg and "complex" not in printed:
            code += "".join(
                f"{case.variable('Ruby', k)} = {json.dumps(v)}\n" for k, v in given.items()
            )
            results = ", ".join(name for name, _ in case.results("Ruby"))
            code += case.calls["Ruby"]
            code += f"puts JSON.generate([{results}].flatten.map(&:value), allow_nan: true)\n"
            expected.append(printed_tensors(printed))
    assert len(expected) > 80
    for line, tensors in zip(ruby(code).splitlines(), expected, strict=True):
        for value, want in zip(json.loads(line), tensors, strict=True):
            got = (
                np.char.encode(value).astype(object)
                if want.dtype == object
                else np.array(value, want.dtype)
            )
            assert_close(got, want)
