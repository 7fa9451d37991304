import tensorflow as tf
from oracle import raw, strings

VALUES = {
    "StringSplit": (
        lambda s: [
            raw.StringSplit(input=s, delimiter=at, skip_empty=k)
            for at in (" ,", "")
            for k in (False, True)
        ],
        strings(["a b,,c ", "", "é"]),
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
    "StringToHashBucketFast": (
        lambda s: tf.strings.to_hash_bucket_fast(s, 1000),
        strings(["", "a", "b" * 20, "c" * 100]),
    ),
}

ERRORS = {}
