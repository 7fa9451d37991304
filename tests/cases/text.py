import numpy as np
import tensorflow as tf
from oracle import SPECIAL, d, f, ints, raw, rng, strings


def binary(*values):
    return np.array(values, object)


def words(count, seed=0):
    letters = rng(count, seed).choice(list("abcdefghijKLM"), (count, 10))
    return strings(["".join(row[: 2 + i % 8]) for i, row in enumerate(letters)])


def sentences(count):
    return binary(*(b" ".join(row) for row in words(count * 12).reshape(count, 12)))


def decode(s, encoding="UTF-8", **attrs):
    return raw.UnicodeDecodeWithOffsets(input=s, input_encoding=encoding, **attrs)


def every_case(s, encoding=""):
    return raw.StringLower(input=s, encoding=encoding), raw.StringUpper(input=s, encoding=encoding)


def formats(*tensors, most=3):
    return [raw.StringFormat(inputs=[x], template="<%s>", summarize=most) for x in tensors]


TEXT = strings([["", " Ab é\t", "x"], ["日本語 😀!", "a" * 40 + "Z", "\n"]])
LENGTHS = binary(*(bytes(range(200, 200 + n)) for n in range(20)))
MALFORMED = binary(
    b"a\xe2\x82b\xf0\x9f\x98\xed\xa0\x80\xc0\x80\xf4\x90\x80\x80\xe2", b"\x01\x1f\x7f"
)
# Latin, Greek, Cyrillic and Armenian, with the letters that become several.
ALPHABETS = strings(
    [
        chr(c)
        for c in (
            *range(1, 0x250),
            *range(0x370, 0x588),
            *range(0x1E00, 0x2000),
            *range(0xFB00, 0xFB18),
        )
    ]
)
DECIMALS = strings(
    ["1", " +2.5\n", "-.5e1", "1e999", "-1e-999", "0x1p3", "-Infinity", "nan", "1." + "3" * 40]
)
FILLS = ["", " ", "+", "-", "0", "#"]
NOTATIONS = [{}, {"scientific": True}, {"shortest": True}]

VALUES = {
    "UnsortedSegmentJoin": (
        lambda s, i: tf.strings.unsorted_segment_join(s, i, 3, ", "),
        strings([["a", "b"], ["", "d"], ["e", "f" * 30]]),
        [2, 0, 2],
    ),
    "AsString floats": (
        lambda x: [
            tf.as_string(x, precision=precision, width=width, fill=fill, **notation)
            for notation in NOTATIONS
            for precision, width in ((-1, -1), (0, 9), (3, 12))
            for fill in (FILLS[:-1] if "shortest" in notation else FILLS)
        ],
        np.concatenate([SPECIAL, f(5) * 1e7]),
    ),
    "AsString others": (
        lambda *xs: [tf.as_string(x, width=6, fill=fill) for x in xs for fill in FILLS],
        ints(-99, 99, 2, 3, dtype=np.int8),
        np.array([0, 2**64 - 1], np.uint64),
        np.int64(-(2**63)),
        f(3, dtype=np.float16),
        d(2) + 1j,
        f(3) > 0,
        strings(["ab", "abcdefgh"]),
    ),
    "StringToNumber": (
        lambda s, whole: [tf.strings.to_number(s, t) for t in (tf.float32, tf.float64)]
        + [tf.strings.to_number(whole, t) for t in (tf.int32, tf.int64, tf.uint32, tf.uint64)],
        DECIMALS,
        strings([["010", " +7 "], ["2147483647", "0"]]),
    ),
    "EncodeBase64": (lambda s: [tf.io.encode_base64(s, pad) for pad in (False, True)], LENGTHS),
    "DecodeBase64": (tf.io.decode_base64, strings(["", "QQ", "QQ==", "QUI=", "QR", "-_-_0a"])),
    "DecodeRaw": (
        lambda s: [
            tf.io.decode_raw(s, t, little)
            for t in (tf.uint8, tf.int16, tf.int64, tf.float32, tf.complex64)
            for little in (True, False)
        ]
        + [tf.io.decode_raw(s[:0], tf.int32)],
        strings([["abcdefgh01234567"], ["ABCDEFGH76543210"]]),
    ),
    "DecodePaddedRaw": (
        lambda s: [tf.io.decode_raw(s, tf.int16, little, 4) for little in (True, False)],
        strings(["", "abc", "abcdefg"]),
    ),
    "SerializeTensor": (
        lambda *xs: [(s := tf.io.serialize_tensor(x), tf.io.parse_tensor(s, x.dtype)) for x in xs],
        f(2, 3),
        np.int64(0),
        TEXT,
        f(0, 1, dtype=np.float16),
        f(3) > 0,
    ),
    "StringLength": (lambda s: [tf.strings.length(s, u) for u in ("BYTE", "UTF8_CHAR")], TEXT),
    "StringStrip": (tf.strings.strip, TEXT),
    "StringLower": (lambda s: [every_case(s), every_case(s, "utf-8")], TEXT),
    "StringUpper alphabets": (lambda s: every_case(s, "utf-8"), ALPHABETS),
    "StringLower sigma": (
        lambda s: every_case(s, "utf-8"),
        binary("ΑΣ ΑΣΑ Σ Α'Σ. ΑΣ'Α".encode(), b"A\xff\xc3b"),  # noqa: RUF001
    ),
    "Substr": (
        lambda s: [
            tf.strings.substr(s, start, length, unit=unit)
            for start, length in ((0, 2), (3, 9), (-3, 2), (1, -1), ([[0], [-1]], [[1], [2]]))
            for unit in ("BYTE", "UTF8_CHAR")
        ]
        + [tf.strings.substr(s[0], np.int64([0, 1]), np.int64([1, 2]))],
        strings(["abc", "é日本語", "x" * 30]),
    ),
    "StringJoin": (
        lambda s, t: [tf.strings.join([s, t, s], "-"), tf.strings.join([t])],
        TEXT,
        strings("é"),
    ),
    "ReduceJoin": (
        lambda s: [
            raw.ReduceJoin(inputs=x, reduction_indices=axes, keep_dims=keep, separator=",")
            for x in (s, s[:, :0])
            for axes in (-1, [0, 2], [2, 0], [1, 0, 2], np.int32([]))
            for keep in (False, True)
        ],
        words(24).reshape(2, 3, 4),
    ),
    "StaticRegexFullMatch": (
        lambda s, pattern: [tf.strings.regex_full_match(s, p) for p in (r"\s*\pL.*", pattern)],
        TEXT,
        strings("a+Z|"),
    ),
    "StaticRegexReplace": (
        lambda s, pattern: [
            tf.strings.regex_replace(s, p, r"<\1>", every)
            for p in (r"(\pL)", pattern)
            for every in (False, True)
        ],
        TEXT,
        strings("(a*)"),
    ),
    "StringFormat": (
        lambda *xs: [formats(*xs, most=most) for most in (2, 0, -1)],
        ints(-9, 9, 2, 7, 5, dtype=np.int8),
        np.concatenate([SPECIAL, f(4)]),
        d(2, 2),
        f(2, dtype=np.float16),
        np.bool_(True),
        binary(b"a\"\n'\\\x01\x7f\xff", b""),
        f(2, 0),
    ),
    "StringFormat template": (lambda x: tf.strings.format("{} and {}%s", [x, x[0]]), f(9)),
    "StringSplit": (
        lambda s: [
            raw.StringSplit(input=s, delimiter=at, skip_empty=k)
            for at in (" ,", "")
            for k in (False, True)
        ],
        strings(["a b,,c ", "", "é"]),
    ),
    "StringSplitV2": (
        lambda s: [
            raw.StringSplitV2(input=s, sep=at, maxsplit=most)
            for at in ("", ",", ", ")
            for most in (-1, 0, 1, 2)
        ],
        strings([" a, b,,c\t", "", " ", "a ", ","]),
    ),
    "StringNGrams": (
        lambda s: [
            raw.StringNGrams(
                data=s,
                data_splits=tf.constant([0, 1, 1, 5], tf.int64),
                separator="_",
                ngram_widths=[3, 4],
                left_pad="<",
                right_pad=">",
                pad_width=p,
                preserve_short_sequences=p == 0,
            )
            for p in (0, 1, -1)
        ],
        strings(list("abcde")),
    ),
    "StringToHashBucket": (
        lambda s: raw.StringToHashBucket(string_tensor=s, num_buckets=2**62),
        LENGTHS,
    ),
    "StringToHashBucketFast": (
        lambda s: tf.strings.to_hash_bucket_fast(s, 1000),
        strings(["", "a", "b" * 20, "c" * 100]),
    ),
    "StringToHashBucketStrong": (
        lambda s: tf.strings.to_hash_bucket_strong(s, 2**62, [3, -4]),
        LENGTHS,
    ),
    "UnicodeDecode": (
        lambda s: raw.UnicodeDecode(input=s, input_encoding="utf8", Tsplits=tf.int32),
        TEXT,
    ),
    "UnicodeDecodeWithOffsets": (
        lambda s: [
            decode(s, errors=errors, replacement_char=63, replace_control_characters=controls)
            for errors in ("replace", "ignore")
            for controls in (False, True)
        ],
        MALFORMED,
    ),
    "UnicodeDecodeWithOffsets encodings": (
        lambda s, japanese: [decode(s, e) for e in ("UTF-16-BE", "utf-16le", "latin1", "ascii")]
        + [decode(japanese, "shift_jis"), decode(s[1:2], "UTF-16")],
        binary("a😀é".encode("utf-16-be"), b"\xff\xfea\0", b"\0a\xd8\0\0b\0", b""),
        binary("a日本語".encode("shift_jis")),
    ),
    "UnicodeEncode": (
        lambda x: [
            raw.UnicodeEncode(
                input_values=x, input_splits=[0, 0, 3, 8], output_encoding=encoding, errors=errors
            )
            for encoding in ("UTF-8", "UTF-16-BE", "UTF-32-BE")
            for errors in ("replace", "ignore")
        ],
        [65, 0xE9, 0x1F600, 0xD800, 0xFFFF, 0xFDD0, -1, 0x110000],
    ),
}

ERRORS = {
    "AsString precision": (lambda x: tf.as_string(x, precision=2), [1]),
    "AsString fill": (lambda x: tf.as_string(x, fill="x"), [1]),
    **{
        f"StringToNumber {text!r} {dtype.name}": (
            lambda s, dtype=dtype: tf.strings.to_number(s, dtype),
            strings([text]),
        )
        for dtype, texts in {
            tf.float32: ["", "1,5", "+-1", "1e", "0x"],
            tf.int32: ["1.0", "3000000000"],
            tf.uint32: ["-1"],
        }.items()
        for text in texts
    },
    **{
        f"DecodeBase64 {text}": (tf.io.decode_base64, strings([text]))
        for text in ("Q", "QQ=", "+AAA")
    },
    "DecodeRaw lengths": (lambda s: tf.io.decode_raw(s, tf.uint8), strings(["a", "ab"])),
    "DecodeRaw size": (lambda s: tf.io.decode_raw(s, tf.int16), strings(["abc"])),
    "ParseTensor type": (lambda x: tf.io.parse_tensor(tf.io.serialize_tensor(x), tf.int32), f(2)),
    "ParseTensor bytes": (lambda s: tf.io.parse_tensor(s, tf.int32), strings("nonsense")),
    "Substr": (lambda s: tf.strings.substr(s, -4, 1), strings(["abc"])),
    "Substr characters": (lambda s: tf.strings.substr(s, 2, 1, unit="UTF8_CHAR"), strings(["é"])),
    "StringJoin": (lambda *s: tf.strings.join(s), words(2), words(3)),
    "UnsortedSegmentJoin": (lambda i: tf.strings.unsorted_segment_join(["a", "b"], i, 2), [0, 2]),
    "ReduceJoin twice": (lambda s: tf.strings.reduce_join(s, [0, -2]), TEXT),
    "ReduceJoin axis": (lambda s: tf.strings.reduce_join(s, 2), TEXT),
    "StaticRegexReplace": (lambda s: tf.strings.regex_replace(s, "(", ""), TEXT),
    "StringLower": (lambda s: tf.strings.lower(s, "latin1"), TEXT),
    "StringSplitV2": (lambda s: raw.StringSplitV2(input=s, sep=""), TEXT),
    "UnicodeDecodeWithOffsets strict": (lambda s: decode(s, errors="strict"), MALFORMED),
    "UnicodeDecodeWithOffsets encoding": (lambda s: decode(s, "nonsense"), TEXT),
    "UnicodeEncode": (
        lambda x: raw.UnicodeEncode(input_values=x, input_splits=[0, 3], output_encoding="UTF-8"),
        [65],
    ),
}


def large():
    many, long = words(20_000), sentences(2000)
    return {
        "AsString floats": (tf.as_string, f(5000)),
        "AsString ints": (tf.as_string, ints(0, 10**6, 10_000)),
        "StringToNumber": (tf.strings.to_number, strings([f"{x:.5f}" for x in f(20_000)])),
        "EncodeBase64": (tf.io.encode_base64, long),
        "DecodeBase64": (tf.io.decode_base64, strings(["QUJD" * 100] * 2000)),
        "DecodeRaw": (lambda s: tf.io.decode_raw(s, tf.float32), strings(["abcd" * 1000] * 500)),
        "SerializeTensor": (tf.io.serialize_tensor, f(500_000)),
        "ParseTensor": (
            lambda s: tf.io.parse_tensor(s, tf.float32),
            np.array(tf.make_tensor_proto(f(500_000)).SerializeToString(), object),
        ),
        "StringLength": (lambda s: tf.strings.length(s, "UTF8_CHAR"), long),
        "StringStrip": (tf.strings.strip, many),
        "StringLower": (tf.strings.lower, long),
        "StringLower utf-8": (lambda s: tf.strings.lower(s, "utf-8"), long + "É".encode()),
        "Substr": (lambda s: tf.strings.substr(s, 1, 3), many),
        "StringJoin": (lambda s: tf.strings.join([s, s], " "), many),
        "ReduceJoin": (lambda s: tf.strings.reduce_join(s, 1), many.reshape(-1, 20)),
        "StaticRegexFullMatch": (lambda s: tf.strings.regex_full_match(s, "[a-z ]*K.*"), long),
        "StaticRegexReplace": (lambda s: tf.strings.regex_replace(s, "[KL]", ""), long),
        "StringFormat": (lambda x: formats(x, most=-1), f(50, 50)),
        "StringSplit": (lambda s: raw.StringSplit(input=s, delimiter=" "), long),
        "StringSplitV2": (lambda s: raw.StringSplitV2(input=s, sep=""), long),
        "StringNGrams": (lambda s: tf.strings.ngrams(s, 2), many.reshape(-1, 20)),
        "StringToHashBucket": (lambda s: tf.strings.to_hash_bucket(s, 1000), many),
        "StringToHashBucketFast": (lambda s: tf.strings.to_hash_bucket_fast(s, 1000), many),
        "StringToHashBucketStrong": (
            lambda s: tf.strings.to_hash_bucket_strong(s, 1000, [1, 2]),
            many,
        ),
        "UnicodeDecode": (lambda s: raw.UnicodeDecode(input=s, input_encoding="UTF-8"), long),
        "UnicodeEncode": (
            lambda x: tf.strings.unicode_encode(x, "UTF-8"),
            ints(32, 300, 1000, 100),
        ),
    }
