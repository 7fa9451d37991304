"""runnel run on CSV."""

import csv
import gzip
import io
import random

import numpy as np
import pytest
from command import Command
from numpy.testing import assert_array_equal

TABLE = np.float32([[1.5, -2, 300], [0.25, 5e-3, 6]])
CLEAN = "1.5,-2,300\n0.25,5e-3,6\n"


@pytest.fixture
def command(tmp_path):
    command = Command(tmp_path)
    command.echo(x=("float32", [None, 3]))
    return command


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.strip(),
        "\ufeffa,b,c\r\n" + CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace(",", ";"),
        "a;b;c\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        "a b c\n  " + CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        "\n\n" + CLEAN.replace("\n", "\n \n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        ",a,b,c\n,1.5,-2,300\n,0.25,5e-3,6\n",
        '"a ""1""","b,\n2","c"\n"1,5","-2","+300"\n"","",""\n"0,25","5E-3","6"\n',
        "Sales, second quarter\n\na,b,c\n" + CLEAN,
        "Sales,,\n,,\na,b,c\n" + CLEAN,
        "Sales\n" + CLEAN,
        "# a,b,c\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "x,y,z\n" + CLEAN,
        "id,X[2],x[0],x[1]\nfirst,300,1.5,-2\nsecond,6,0.25,5e-3\n",
    ],
)
def test_a_table_as_people_save_it(command, text):
    assert_array_equal(command.arrays(command.write("in.csv", text))["x2"], TABLE)


def test_a_table_from_anywhere(command):
    assert_array_equal(command.arrays("-", stdin=CLEAN.encode())["x2"], TABLE)
    command.write("in.CSV.gz", gzip.compress(CLEAN.encode()))
    assert_array_equal(command.arrays("in.CSV.gz")["x2"], TABLE)
    command.write("cut.csv.gz", gzip.compress(CLEAN.encode())[:-9])
    assert "cannot inflate 'cut.csv.gz'" in command.error("cut.csv.gz")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,c,a,b,label\nu,300,1.5,-2,no\nv,6,0.25,5e-3,\n", "--columns A,4,c"),
        (",0,1,2\n0,1.5,-2,300\n1,0.25,5e-3,6\n", "--columns 2-4 --header"),
        ("0,1,2\n" + CLEAN, "--header"),
        ("1,500;-2;300\n2,50e-1;5e-3;6\n", "--decimal ,"),
        (CLEAN.replace(",", ":"), "--separator :"),
    ],
)
def test_options_say_what_a_table_cannot(command, text, options):
    assert_array_equal(command.arrays(command.write("in.csv", text), *options.split())["x2"], TABLE)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("a,b,c\n\n1,2,3\n4,five,6\n", "'in.csv', line 4, column 2 (b): 'five' is not a number"),
        ('"a\n",b,c\n1,,3\n', "line 3, column 2 (b): the cell is empty"),
        ("1,2,3\n4,5\n", "line 2: expected 3 cells, as on line 1, but there are 2"),
        ("1,2,3\n4,5,6,7\n", "line 2: expected 3 cells, as on line 1, but there are 4"),
        ("1,2,x\n4,5,6\n", "line 1, column 3: 'x' is not a number; if this row is a header"),
        ("NA,NA,NA\n4,5,6\n", "line 1, column 1: 'NA' is not a number"),
        ("#N/A,1,2\n4,5,6\n", "line 1, column 1: '#N/A' is not a number"),
        ("0,1,2\n4,5,6\n", "line 1: cannot tell whether this row is a header"),
        ("1,2,1e39\n", "column 3: '1e39' is beyond the range of float32"),
        ("1,2,16777217\n", "column 3: '16777217' would change as float32; --round allows that"),
        ("1;1,234;3\n", "line 1, column 2: in '1,234' the mark may be decimal or may separate"),
        ("1;1.234;3\n", "line 1, column 2: in '1.234' the mark may be decimal or may separate"),
        ("1,5;1.234;3\n", "column 2: '1.234' has '.', but the decimal mark is taken to be ','"),
        ('1.5,"1,234",3\n', "column 2: '1,234' has ',', but the decimal mark is taken to be '.'"),
        ('1,2,3\n4,"5,6\n', "line 2, column 2: a quote is left open"),
        ("a,b,c,d\n1,2,3,4\n", "has 4 columns for the input 'x', which is float32 [?,3]"),
        ("\n", "'in.csv' has no rows"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_fault_names_its_cell(command, text, says):
    assert says in command.error(command.write("in.csv", text))


def test_a_title_above_one_column(command):
    command.echo(x=("int32", [None]))
    command.write("in.csv", 'Report,\nMade on,Monday\n""\nvalue\n1\n2\n')
    assert command.arrays("in.csv")["x2"].tolist() == [1, 2]
    assert "line 2, column 1 (value): 'one'" in command.error(
        command.write("in.csv", "value\none\n2\n")
    )


def test_a_decimal_mark_that_comes_late(command):
    whole = "1;2;3\n" * 200
    assert command.arrays(command.write("in.csv", whole + "1;2,5;3\n"))["x2"][-1, 1] == 2.5
    says = command.error(command.write("in.csv", whole + "1;2.500;3\n"))
    assert "line 201, column 2: in '2.500' the mark may be decimal" in says


def test_the_first_of_many_faults_is_named(command):
    command.write("in.csv", "1,2,3\n" * 3500 + "1,?,3\n" * 2000)
    assert "line 3501, column 2" in command.error("in.csv")


def test_only_quotes_keep_spaces(command):
    command.echo(a=("string", [None]), b=("string", [None]))
    command.write("in.csv", 'a, b\n one two , " three "\n')
    assert command.json("run", "model.pb", "in.csv") == {"a2": ["one two"], "b2": [" three "]}
    assert "the input 'b', of string [?], is missing" in command.error("a=in.csv")


def test_columns_feed_the_inputs_that_they_name(command):
    command.echo(age=("int32", [None]), city=("string", [None, 1]), ok=("bool", [None]))
    command.write("in.csv", 'Note,OK,City,Age\nx,TRUE,"Oslo, ""N""",3.0\n,0,,1e2\n')
    assert command.json("run", "model.pb", "in.csv") == {
        "age2": [3, 100],
        "city2": [['Oslo, "N"'], [""]],
        "ok2": [True, False],
    }
    assert command.json("run", "model.pb", "in.csv", "-i", "age=[7]")["age2"] == [7]


@pytest.mark.parametrize(
    ("dtype", "cell", "value"),
    [
        ("int64", "9007199254740993", 9007199254740993),
        ("uint64", "18446744073709551615", 2**64 - 1),
        ("int8", "-128", -128),
        ("int32", "1.5", "is not a whole number, as int32 needs"),
        ("int32", "nan", "is not a whole number, as int32 needs"),
        ("int32", "2147483648", "is beyond the range of int32"),
        ("uint8", "-1", "is beyond the range of uint8"),
        ("int64", "9007199254740993.0", "may have lost digits"),
        ("int64", "-9223372036854775809", "is beyond the range of int64"),
        ("float64", "9007199254740993", "would change as float64"),
        ("float32", "16777217.0", 16777216),
        ("float32", "-Infinity", -np.inf),
        ("float16", "70000", "is beyond the range of float16"),
        ("bool", "2", "is not true, false, 1 or 0"),
    ],
)
def test_nothing_is_lost(command, dtype, cell, value):
    command.echo(x=(dtype, [None]))
    command.write("in.csv", f"x\n{cell}\n")
    if isinstance(value, str):
        assert f"line 2, column 1 (x): '{cell}' {value}" in command.error("in.csv")
    else:
        assert command.arrays("in.csv")["x2"].tolist() == [value]


@pytest.mark.parametrize(
    ("shape", "text", "result"),
    [
        ([None, 2, 2], "1,2,3,4\n5,6,7,8\n", (2, 2, 2)),
        ([None, 2, 2, 1], "1,2\n3,4\n", (1, 2, 2, 1)),
        ([None, 3], "1\n2\n3\n", (1, 3)),
        ([3], "1,2,3\n", (3,)),
        ([], "1\n", ()),
        ([None, 3], "a,b,c\n", (0, 3)),
        (None, "1,2\n3,4\n", (2, 2)),
    ],
)
def test_a_table_takes_the_inputs_shape(command, shape, text, result):
    command.echo(x=("float32", shape))
    expected = np.arange(np.prod(result)).reshape(result) + 1
    assert_array_equal(
        command.arrays(command.write("in.csv", text))["x2"], np.float32(expected), strict=True
    )


def test_text_needs_to_know_of_a_header(command):
    command.echo(x=("string", [None]))
    command.write("in.csv", "review\nfine\n")
    assert "cannot tell whether this row is a header" in command.error("in.csv")
    assert command.json("run", "model.pb", "in.csv", "--header")["x2"] == ["fine"]
    command.write("in.txt", '"one, two\r\n# three\r\n')
    assert command.json("run", "model.pb", "in.txt")["x2"] == ['"one, two', "# three"]


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int64"])
def test_any_number_survives_a_round_trip(command, dtype):
    values = np.frombuffer(np.random.default_rng(1).bytes(3 * 8 * 4000), dtype).reshape(-1, 3)
    command.echo(x=(dtype, [None, 3]))
    for name in ("out.csv", "out.json", "out.jsonl"):
        command.text("run", "model.pb", command.write("in.npy", values), "-o", name)
        command.write(name, (command.folder / name).read_text().replace("x2", "x"))
        assert_array_equal(command.arrays(name)["x2"], values)


def test_any_text_survives_a_round_trip(command):
    choose = random.Random(2)
    rows = [[str(i), "".join(choose.choices('a é,;"\n\r', k=i % 90))] for i in range(5000)]
    command.echo(id=("string", [None]), text=("string", [None]))
    with open(command.folder / "in.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([["id", "text"], *rows])
    written = command.text("run", "model.pb", "in.csv", "--format", "csv")
    expected = [[i, "'" * text.startswith("\r") + text] for i, text in rows]
    assert list(csv.reader(io.StringIO(written, newline=""))) == [["id2", "text2"], *expected]
