"""Parsing CSV and examples, and making summaries."""

import numpy as np
import tensorflow as tf
from oracle import d, f, ints, raw, strings
from tensorflow import io, train


def feature(values):
    if values is None:
        return train.Feature()
    values = np.asarray(values)
    kind = {"f": "float_list", "i": "int64_list", "U": "bytes_list"}[values.dtype.kind]
    items = [x.encode() for x in values] if kind == "bytes_list" else values.tolist()
    return train.Feature(**{kind: {"value": items}})


def example(lists=(), **features):
    """A SequenceExample, which without lists is also an Example."""
    return train.SequenceExample(
        context={"feature": {key: feature(x) for key, x in features.items()}},
        feature_lists={
            "feature_list": {
                key: train.FeatureList(feature=map(feature, x)) for key, x in dict(lists).items()
            }
        }
        if lists
        else None,
    ).SerializeToString()


def batch(*examples):
    return np.array(examples, object)


def parts(parsed):
    return tf.nest.flatten(parsed, expand_composites=True)


def csv(*defaults, **attrs):
    return lambda s: io.decode_csv(s, defaults, **attrs)


def parse(**features):
    return lambda s: parts(io.parse_example(s, features))


def parse_lists(**features):
    return lambda s: parts(io.parse_sequence_example(s, sequence_features=features))


def old_arguments(**attrs):
    return dict(
        sparse_keys=["words", "ids"],
        sparse_types=[tf.string, tf.int64],
        dense_keys=["x"],
        dense_defaults=[f(2)],
        dense_shapes=[[2]],
        **attrs,
    )


# The integers 1 and 300 and the float 1, each in a field of its own, as old writers have them.
UNPACKED = (
    b"\n\x23\n\x0e\n\x03ids\x12\x07\x1a\x05\x08\x01\x08\xac\x02"
    b"\n\x11\n\x06scores\x12\x07\x12\x05\r\0\0\x80?"
)
EXAMPLES = batch(
    example(x=f(2), ids=[1, -2, 2**40], words=["a", "", "b" * 40], scores=f(4), other=[1]),
    b"",
    example(x=None, ids=np.int64([]), words=["c"]),
    example(ids=[9], x=f(2, seed=1)) + example(ids=[7, 8]),
    UNPACKED,
)
FEATURES = {
    "x": io.FixedLenFeature([2, 1], tf.float32, f(2, 1)),
    "absent": io.FixedLenFeature([], tf.string, "none"),
    "ids": io.VarLenFeature(tf.int64),
    "words": io.RaggedFeature(tf.string),
    "scores": io.FixedLenSequenceFeature([1], tf.float32, True, -1.0),
}
SEQUENCES = batch(
    example({"steps": f(3, 2), "ids": [[1], np.int64([]), [2, 3]], "words": [["a", "b"]]}, x=f(2)),
    example({"steps": f(1, 2), "names": [["n"]], "words": [None, ["c"]]}, ids=[4], words=["d"]),
)
CONTEXT = {key: FEATURES[key] for key in ("x", "ids", "words")}
LISTS = {
    "steps": io.FixedLenSequenceFeature([2], tf.float32),
    "names": io.FixedLenSequenceFeature([], tf.string, allow_missing=True),
    "ids": io.VarLenFeature(tf.int64),
    "words": io.RaggedFeature(tf.string, row_splits_dtype=tf.int64),
}
PAIR = io.FixedLenFeature([2], tf.float32)
REQUIRED = tf.int32.as_numpy_dtype([])

VALUES = {
    "DecodeCSV": (
        csv(7, "z", np.float64(0.5), np.int64([]), [1.5], na_value="NA"),
        strings([['1,"a,""b""",2.5, 3 ,1e3', ",,,4,"], ['"NA","",NA,+5,inf', '\n1,"x\ny",1,1,1']]),
    ),
    "DecodeCSV columns": (
        csv("", 0, field_delim=";", use_quote_delim=False, select_cols=[1, 3]),
        strings(['a;"b;c;1', "a;;c;;e;f"]),
    ),
    "ParseExampleV2": (parse(**FEATURES), EXAMPLES),
    "ParseExampleV2 one": (
        lambda s: [parts(io.parse_single_example(s[i], FEATURES)) for i in (0, 1)],
        EXAMPLES,
    ),
    "ParseExampleV2 none": (parse(**FEATURES), EXAMPLES[:0]),
    "ParseExample": (
        lambda s: raw.ParseExample(serialized=s, names=[], **old_arguments()),
        EXAMPLES,
    ),
    "ParseSingleExample": (
        lambda s: raw.ParseSingleExample(serialized=s[0], **old_arguments(num_sparse=2)),
        EXAMPLES,
    ),
    "ParseSequenceExampleV2": (
        lambda s: parts(io.parse_sequence_example(s, CONTEXT, LISTS)),
        SEQUENCES,
    ),
    "ParseSequenceExampleV2 one": (
        lambda s: parts(io.parse_single_sequence_example(s[0], CONTEXT, LISTS)),
        SEQUENCES,
    ),
    "ScalarSummary": (
        lambda *xs: [raw.ScalarSummary(tags=["a", ""], values=x) for x in xs],
        f(2),
        ints(0, 2, 2, dtype=np.uint8),
        f(2, dtype=np.float16),
    ),
    "TensorSummaryV2": (
        lambda x: raw.TensorSummaryV2(tag="a", tensor=x, serialized_summary_metadata=b"\x12\x01d"),
        f(2, 3),
    ),
    "HistogramSummary": (
        lambda *xs: [raw.HistogramSummary(tag="h", values=x) for x in xs],
        f(30, 40),
        d(50) * 1e25,
        ints(0, 3, 9),
        f(0),
    ),
    "MergeSummary": (
        lambda x: raw.MergeSummary(
            inputs=[raw.ScalarSummary(tags=tags, values=x) for tags in (["a", ""], ["b", ""])]
        ),
        f(2),
    ),
}

ERRORS = {
    **{
        f"DecodeCSV {record!r}": (csv(REQUIRED, ""), strings([record]))
        for record in ("", "1", "1,a,", ",a", "x,a", '1,a"b', '1,"a', '1,"a"b', "1;a")
    },
    "DecodeCSV defaults": (lambda x: io.decode_csv(["1"], [x]), [1, 2]),
    "ParseExampleV2 missing": (parse(y=PAIR), EXAMPLES),
    "ParseExampleV2 count": (parse(scores=PAIR), EXAMPLES[:1]),
    "ParseExampleV2 type": (parse(ids=io.VarLenFeature(tf.float32)), EXAMPLES),
    "ParseExampleV2 items": (parse(ids=io.FixedLenSequenceFeature([2], tf.int64, True)), EXAMPLES),
    "ParseExampleV2 cut": (parse(x=PAIR), batch(example(x=["abc"])[:-1])),
    "ParseExampleV2 rank": (parse(x=FEATURES["x"]), EXAMPLES[None]),
    "ParseExample rank": (
        lambda s: raw.ParseExample(serialized=s, names=[], **old_arguments())[3],
        np.array(b"", object),
    ),
    "ParseSequenceExampleV2 missing": (parse_lists(other=LISTS["steps"]), SEQUENCES),
    "ParseSequenceExampleV2 count": (
        parse_lists(ids=io.FixedLenSequenceFeature([], tf.int64, True)),
        SEQUENCES,
    ),
    "ScalarSummary": (lambda x: raw.ScalarSummary(tags=["a"], values=x), f(2)),
    "HistogramSummary": (lambda x: raw.HistogramSummary(tag="a", values=x), np.float32([np.nan])),
    "MergeSummary tags": (
        lambda x: raw.MergeSummary(inputs=[raw.ScalarSummary(tags=["a", "a"], values=x)]),
        f(2),
    ),
    "MergeSummary bytes": (lambda s: raw.MergeSummary(inputs=[s]), strings("\n\x7f")),
}


def large():
    columns = {f"column_{i}": f(1, seed=i) for i in range(40)}
    long = example(x=f(500), ids=ints(0, 10**5, 100), words=["word"] * 20)
    return {
        "DecodeCSV": (csv(0, "", 0.0, 0.0, ""), strings(['123,abc,1.25,-3e4,"x,y"'] * 3000)),
        "ParseExampleV2 wide": (
            parse(**dict.fromkeys(columns, io.FixedLenFeature([], tf.float32))),
            batch(*[example(**columns)] * 256),
        ),
        "ParseExampleV2 long": (
            parse(
                x=io.FixedLenFeature([500], tf.float32),
                ids=FEATURES["ids"],
                words=FEATURES["words"],
            ),
            batch(*[long] * 256),
        ),
        "ParseSequenceExampleV2": (
            parse_lists(steps=LISTS["steps"], ids=LISTS["ids"]),
            batch(*[example({"steps": f(50, 2), "ids": ints(0, 999, 50, 3)})] * 64),
        ),
        "HistogramSummary": (lambda x: raw.HistogramSummary(tag="h", values=x), f(50_000)),
    }
