"""`runnel doc`: what names lead to, what pages say, and the concepts' code."""

import json
import os
import pty
import re
import shutil
import subprocess

import pytest
import tensorflow as tf
from conftest import BUILD
from differentiation import add_gradients
from oracle import NOT_FOUND
from reference import doc, matches, ops, pages, sections
from test_gradients import carries_gradients, lone_node

from tools import abi, python_names

CONCEPTS = sorted((abi.ROOT / "docs/concepts").glob("*.md"))

LEADS_TO = {
    "Reshape": [
        "reshape", "RESHAPE", "tf.reshape", "tf.raw_ops.Reshape", "tensorflow.reshape",
        "tf.compat.v1.reshape", "tf.reshape()", "ops::Reshape", "Tf.reshape", " reshape ",
    ],
    "MatrixInverse": ["tf.linalg.inv", "linalg.inv", "matrix inverse", "tf.matrix_inverse"],
    "Inv": ["Inv", "inv"],
    "ConcatV2": ["tf.concat", "tf.compat.v1.concat", "concat_v2"],
    "Concat": ["Concat", "concat", "tf.raw_ops.Concat"],
    "SelectV2": ["tf.where"],
    "Select": ["tf.compat.v1.where"],
    "Sum": ["reduce_sum", "ReduceSum", "tf.math.reduce_sum"],
    "Pack": ["stack"],
    "Placeholder": ["tf.placeholder"],
    "MapDataset": ["tf.data.Dataset.map"],
    "variables": ["variables", "Variables"],
    "container": ["container", "shared_name"],
    "local_variables_initializer": [
        "local_variables_initializer", "tf.local_variables_initializer",
    ],
    "getri": ["getri", "potri"],
    "multi-gpu": ["multi-gpu", "multi_gpu", "GPU"],
}  # fmt: skip

BEST_MATCH = {
    "res": "Reshape",
    "conv": "Conv2D",
    "batchnorm": "BatchNormWithGlobalNormalization",
    "crossentropy": "SoftmaxCrossEntropyWithLogits",
    "rehsape": "Reshape",
    "tranpose": "Transpose",
    "sofmax": "Softmax",
    "mamtul": "MatMul",
    "tf.linalg.invv": "MatrixInverse",
    "tf.nn.sofmax": "Softmax",
    "varaibles": "variables",
    "singular value": "Svd",
    "logistic": "Sigmoid",
    "depthwise_convolutoin": "DepthwiseConv2dNative",
    "tf.keras.layers.MaxPooling2D": "MaxPool",
    "tf.keras.layers.ReLU": "Relu",
}


@pytest.mark.parametrize("name", LEADS_TO)
def test_each_spelling_leads_to_the_page(name):
    for spelling in LEADS_TO[name]:
        assert json.loads(doc("--json", spelling))["name"] == name, spelling


@pytest.mark.parametrize("query", BEST_MATCH)
def test_a_fragment_or_a_typo_lists_the_best_first(query):
    (listing,) = sections(doc(*query.split())).values()
    assert listing.split()[0] == BEST_MATCH[query] == matches(query)[0]
    assert json.loads(doc("--json", query))["matches"][0]["name"] == BEST_MATCH[query]


@pytest.mark.parametrize(
    "query", ["qqqzzz", "tf.", "?", "x" * 100_000, "\033[2Jzzqq", "größe日本"], ids=lambda q: q[:8]
)
def test_a_name_that_is_like_none_is_an_error(cli, query):
    result = cli("doc", query)
    assert result.returncode != 0 and result.stdout == ""
    assert "NOT_FOUND" in result.stderr and "--list" in result.stderr
    assert "\033" not in result.stderr


def test_the_python_names_are_tensorflows(runnel):
    assert python_names.NAMES.read_text() == python_names.text_for(runnel), "run `make docs`"


def test_a_page_is_of_one_op():
    assert doc("reshape") == doc("tf.raw_ops.Reshape")
    page = sections(doc("tf.nn.top_k"))
    assert list(page)[:6] == ["TopKV2", "Inputs", "Outputs", "Dtypes", "Attributes", "Gradient"]
    assert page["Inputs"] == "input  T\nk      Tk\n"
    assert page["Outputs"] == "values   T\nindices  index_type\n"
    assert re.search(r"^Tk +int16, int32 or int64$", page["Dtypes"], re.M)
    assert re.search(r"^sorted +true +bool", page["Attributes"], re.M)
    assert "tf.nn.top_k" in page["In TensorFlow's Python"]


def test_a_name_of_several_ops_says_so():
    assert doc("tf.matmul").startswith("tf.matmul uses MatMul and BatchMatMulV2.\n\nMatMul\n")
    assert doc("concat").startswith("In Python, this name also stands for ConcatV2.\n\nConcat\n")


def test_every_page_has_its_whole_signature_and_summary():
    for name, op in ops().items():
        page = pages()[name]
        assert page[name].split() == op.summary.replace("`", "").split()
        for heading, args in [("Inputs", op.input_arg), ("Outputs", op.output_arg)]:
            listed = re.findall(r"^(\w+)  ", page[heading], re.M)
            assert listed == [arg.name for arg in args], name
        listed = re.findall(r"^(\w+)  ", page["Attributes"] + page.get("Dtypes", ""), re.M)
        lengths = {arg.number_attr for arg in op.input_arg}
        assert set(listed) - {"Name"} == {attr.name for attr in op.attr} - lengths, name


def test_each_meaning_of_an_attribute_is_on_some_page():
    text = (abi.ROOT / "src/cli/doc/data/attributes.txt").read_text()
    runtime = "".join(path.read_text() for path in abi.ROOT.glob("src/*/*.cc"))
    for names, only, meaning in re.findall(r"^(\w[\w ]*?)(?: \[(.*?)\])?: (.*)", text, re.M):
        for name in names.split():
            owners = [op.name for op in ops().values() if name in [a.name for a in op.attr]]
            assert set(only.split()) <= set(owners), name
            shown = [" ".join(pages()[op]["Attributes"].split()) for op in only.split() or owners]
            assert meaning.replace("`", "") in " ".join(shown), name
            assert "no effect" not in meaning or f'"{name}"' not in runtime, name


def test_json_has_what_the_page_has():
    page, printed = json.loads(doc("Conv2D", "--json")), pages()["Conv2D"]
    attributes = {attr.pop("name"): attr for attr in page["attributes"]}
    assert attributes["dilations"]["default"] == [1, 1, 1, 1]
    assert attributes["T"]["inferred"] and not attributes["strides"]["inferred"]
    assert attributes["padding"]["allowed"] == ["SAME", "VALID", "EXPLICIT"]
    assert [arg["name"] for arg in page["inputs"]] == ["input", "filter"]
    assert page["gradient"] is True
    assert page["calls"] == sections(printed["Call"])
    assert printed["Example"].startswith(page["example"]["code"])


def test_a_gradient_is_claimed_where_there_is_one(runnel):
    for name, op in ops().items():
        said = pages()[name]["Gradient"]
        graph_def, inputs, outputs = lone_node(op)
        xs = [f"x{i}" for i, dtype in enumerate(inputs) if carries_gradients(dtype)]
        ys = [f"node:{i}" for i, dtype in enumerate(outputs) if carries_gradients(dtype)]
        if not xs or not ys:
            assert said.startswith("None"), name
        elif "functions" in said or "loop" in said:
            assert re.search("Call$|Case$|If$|While$|Enter$|Exit$|NextIteration$", name)
        else:
            try:
                session = abi.Session(runnel, graph_def.SerializeToString())
                assert said.startswith("Yes") == any(add_gradients(session, ys, xs, ys)), name
                assert "NOT_FOUND" not in said, name
            except abi.StatusError as error:
                # Any other error is about the attributes, which were made up.
                assert error.code != NOT_FOUND or "NOT_FOUND" in said, name
    assert pages()["Pad"]["Gradient"] == "Yes, for input, through its lowering to PadV2.\n"


def test_an_update_by_reference_has_no_gradient(runnel):
    with tf.Graph().as_default() as graph:
        variable = tf.raw_ops.VariableV2(shape=[], dtype=tf.float32)
        delta = tf.constant(1.0)
        step = tf.raw_ops.ApplyGradientDescent(var=variable, alpha=1.0, delta=delta)
    session = abi.Session(runnel, graph.as_graph_def().SerializeToString())
    with pytest.raises(abi.StatusError, match="no gradient is defined for the op 'ApplyGrad"):
        add_gradients(session, [step.name], [delta.name])


def test_a_terminal_gets_styles_and_a_pipe_none():
    def on_terminal(**variables):
        ours, theirs = pty.openpty()
        subprocess.run([BUILD / "bin/runnel", "doc", "Neg"], stdout=theirs, env=variables)
        os.write(theirs, b"END\n")
        with open(ours) as screen, open(theirs):
            return "".join(iter(screen.readline, "END\n"))

    assert on_terminal(TERM="xterm").startswith("\033[1mNeg\033[0m")
    assert re.sub("\033\\[\\d+m", "", on_terminal(TERM="xterm")) == doc("Neg")
    assert on_terminal(TERM="xterm", NO_COLOR="1") == doc("Neg")


def test_a_copy_of_the_command_needs_no_checkout_and_leaves_no_files(tmp_path):
    command = shutil.copy(BUILD / "bin/runnel", tmp_path)
    for name in ["variables", "MergeV2Checkpoints"]:
        printed = subprocess.check_output(
            [command, "doc", name], cwd=tmp_path, env={"TMPDIR": tmp_path}, text=True
        )
        assert printed == doc(name)
    assert os.listdir(tmp_path) == ["runnel"]


@pytest.mark.parametrize("file", CONCEPTS, ids=lambda file: file.stem)
def test_a_concept_is_its_file(file):
    text = re.sub(r"<!--.*?-->|```\w*|\]\(.*?\)", "", file.read_text(), flags=re.S)
    printed = doc(file.stem)
    assert set(re.findall(r"\w+", text)) <= set(re.findall(r"\w+", printed))
    assert max(map(len, printed.splitlines())) <= 80
    assert file.stem in doc()


def test_the_concepts_code_prints_their_results(tmp_path):
    text = "".join(file.read_text() for file in CONCEPTS)
    blocks = re.findall(r"```cpp\n(.*?)\n\n(.*?)```\s*```result\n(.*?)```", text, re.S)
    assert len(blocks) == text.count("```cpp") > 0
    includes, bodies, results = zip(*blocks, strict=True)
    main = "int main() {" + "".join(f"{{{body}}}" for body in bodies) + "}"
    source = "\n".join(['#include "check.h"', *includes, "using namespace runnel;", main])
    folders = [abi.ROOT / "include", BUILD / "include", abi.ROOT / "examples/api"]
    command = ["c++", "-std=c++20", "-xc++", "-", *(f"-I{folder}" for folder in folders)]
    command += [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lrunnel", "-o", tmp_path / "main"]
    subprocess.run(command, input=source, text=True, check=True)
    assert subprocess.check_output([tmp_path / "main"], text=True) == "".join(results)
