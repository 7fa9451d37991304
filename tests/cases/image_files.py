import struct
import zlib

import numpy as np
import tensorflow as tf
from oracle import f, ints, raw


def picture(height, width, channels, dtype=np.uint8):
    """Smooth, with a little noise."""
    y, x, c = np.indices((height, width, channels))
    wave = np.sin(y / 9 + c) * np.cos(x / 13) + f(height, width, channels) / 50
    return (np.clip(wave / 2 + 0.5, 0, 1) * np.iinfo(dtype).max).astype(dtype)


def png(samples, bits, kind, size=None, filters=1, **chunks):
    """`samples` are [height, width, channels], of up to 8 bits."""
    lines = np.unpackbits(samples[..., None], -1)[..., 8 - bits :].reshape(len(samples), -1)
    data = np.insert(np.packbits(lines, -1), 0, np.arange(len(lines)) % filters, 1).tobytes()
    header = struct.pack(">IIBB3x", *(size or samples.shape[1::-1]), bits, kind)
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(data), "IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body))
        + name.encode()
        + body
        + struct.pack(">I", zlib.crc32(name.encode() + body))
        for name, body in parts.items()
    )


def gif_frame(indices, left=0, top=0, transparent=None, interlace=False):
    """With 7-bit colours and frequent resets, each code is one byte and nothing is compressed."""
    height, width = indices.shape
    if interlace:
        indices = np.concatenate([indices[0::8], indices[4::8], indices[2::4], indices[1::2]])
    data = indices.astype(np.uint8).tobytes()
    blocks = [b"\x80" + data[i : i + 100] for i in range(0, len(data), 100)] + [b"\x81", b""]
    control = b"" if transparent is None else bytes([0x21, 0xF9, 4, 1, 0, 0, transparent, 0])
    header = struct.pack("<c4HBB", b",", left, top, width, height, 0x40 * interlace, 7)
    return control + header + b"".join(bytes([len(block)]) + block for block in blocks)


def gif(*frames):
    palette = ints(0, 256, 128, 3, dtype=np.uint8).tobytes()
    return b"GIF89a" + struct.pack("<HHBxx", 20, 20, 0xF6) + palette + b"".join(frames) + b";"


def bmp(pixels, top_down=False):
    height, width, channels = pixels.shape
    data = np.pad(pixels.reshape(height, -1), [(0, 0), (0, -width * channels % 4)]).tobytes()
    size = (width, -height if top_down else height)
    return (
        b"BM" + struct.pack("<I4xIIiiHH24x", 54 + len(data), 54, 40, *size, 1, 8 * channels) + data
    )


def files(*contents):
    return [np.array(x if isinstance(x, bytes) else x.numpy(), object) for x in contents]


RGB = picture(21, 35, 3)
JPEG, GREY_JPEG, PROGRESSIVE, TALL_JPEG = files(
    tf.io.encode_jpeg(RGB),
    tf.io.encode_jpeg(RGB[..., :1]),
    tf.io.encode_jpeg(RGB, progressive=True, chroma_downsampling=False),
    tf.io.encode_jpeg(picture(200, 30, 3)),
)
(CUT_JPEG,) = files(TALL_JPEG.item()[:-500])
PNGS = files(
    *(tf.io.encode_png(picture(5, 7, c, t)) for c in (1, 2, 3, 4) for t in (np.uint8, np.uint16)),
    png(ints(0, 4, 3, 5, 1, dtype=np.uint8), 2, 3, PLTE=bytes(range(0, 240, 20))),
    png(ints(0, 4, 3, 5, 1, dtype=np.uint8), 4, 3, PLTE=bytes(range(0, 240, 20)), tRNS=b"\x07\x80"),
    png(ints(0, 4, 3, 5, 1, dtype=np.uint8), 2, 0, tRNS=b"\0\1"),
)
STILL, MOVIE = files(
    gif(gif_frame(ints(0, 128, 19, 11), interlace=True)),
    gif(
        gif_frame(ints(0, 4, 9, 11), transparent=1),
        gif_frame(ints(0, 9, 5, 13), 2, 6, 3),
        gif_frame(ints(0, 9, 2, 2)),
    ),
)
BMPS = files(bmp(RGB), bmp(picture(3, 5, 4), True), bmp(picture(3, 5, 1)))

VALUES = {
    "DecodeJpeg": (
        lambda *xs: [tf.io.decode_jpeg(x, channels) for x in xs for channels in (0, 1, 3)],
        JPEG,
        GREY_JPEG,
        PROGRESSIVE,
    ),
    "DecodeJpeg options": (
        lambda x, cut: [
            tf.io.decode_jpeg(x, ratio=4),
            tf.io.decode_jpeg(x, fancy_upscaling=False, dct_method="INTEGER_ACCURATE"),
            tf.io.decode_jpeg(cut, try_recover_truncated=True)[:140],  # The rest is made up.
            tf.io.decode_jpeg(cut, acceptable_fraction=0.3),
        ],
        JPEG,
        CUT_JPEG,
    ),
    "DecodePng": (
        lambda *xs: [
            tf.io.decode_png(x, c, t)
            for x in xs
            for c in (0, 1, 3, 4)
            for t in (tf.uint8, tf.uint16)
        ],
        *PNGS,
    ),
    "DecodePng filters": (
        lambda *xs: [tf.io.decode_png(x) for x in xs],
        *files(
            *(
                png(ints(0, 256, 20, 9, c, dtype=np.uint8) // 16 * 16, 8, kind, filters=5)
                for c, kind in enumerate((0, 4, 2, 6), 1)
            )
        ),
    ),
    "DecodeGif": (lambda *xs: [tf.io.decode_gif(x) for x in xs], STILL, MOVIE, JPEG),
    "DecodeBmp": (lambda *xs: [tf.io.decode_bmp(x, c) for x in xs for c in (0, 3, 4)], *BMPS),
    "DecodeImage": (
        lambda *xs: [
            raw.DecodeImage(contents=x, dtype=t, expand_animations=t != tf.uint16)
            for x in xs
            for t in (tf.uint8, tf.uint16, tf.float32)
        ],
        JPEG,
        PNGS[4],
        MOVIE,
        BMPS[0],
    ),
    "DecodePng of other formats": (lambda *xs: [tf.io.decode_png(x) for x in xs], JPEG, STILL),
    "EncodeJpeg": (
        lambda x: [
            tf.io.encode_jpeg(x),
            tf.io.encode_jpeg(x[..., :1], "grayscale", 30, optimize_size=True, xmp_metadata="<x/>"),
            tf.io.encode_jpeg(x, "rgb", 70, True, False, False, "cm", 7, 9),
        ],
        RGB,
    ),
    # The bytes may depend on zlib's version.
    "EncodePng": (
        lambda x, deep: [
            tf.io.decode_png(tf.io.encode_png(x, 9)),
            tf.io.decode_png(raw.EncodePng(image=tf.stack([deep, deep + 1]))[1], dtype=tf.uint16),
        ],
        RGB,
        picture(3, 4, 2, np.uint16),
    ),
}

ERRORS = {
    "DecodeImage empty": (lambda x: raw.DecodeImage(contents=x), *files(b"")),
    "DecodeImage text": (lambda x: raw.DecodeImage(contents=x), *files(b"<svg/>")),
    "DecodeJpeg truncated": (tf.io.decode_jpeg, CUT_JPEG),
    "DecodeJpeg header": (tf.io.decode_jpeg, *files(JPEG.item()[:100])),
    "DecodeJpeg movie": (tf.io.decode_jpeg, MOVIE),
    "DecodePng truncated": (tf.io.decode_png, *files(PNGS[4].item()[:-30])),
    "DecodePng filter": (tf.io.decode_png, *files(png(RGB, 8, 2, filters=6))),
    "DecodePng huge": (tf.io.decode_png, *files(png(RGB, 8, 2, (900_000, 900_000)))),
    "DecodeGif header": (tf.io.decode_gif, *files(STILL.item()[:50])),
    "DecodeBmp truncated": (tf.io.decode_bmp, *files(BMPS[0].item()[:-9])),
    "EncodeJpeg channels": (tf.io.encode_jpeg, picture(2, 2, 4)),
    "EncodePng channels": (lambda x: raw.EncodePng(image=x), picture(2, 2, 5)),
}


def large():
    photo = picture(480, 640, 3)
    return {
        "DecodeJpeg": (tf.io.decode_jpeg, *files(tf.io.encode_jpeg(photo))),
        "DecodePng": (tf.io.decode_png, *files(tf.io.encode_png(photo[:200]))),
        "DecodeGif": (tf.io.decode_gif, *files(gif(gif_frame(photo[..., 0] // 2)))),
        "DecodeBmp": (tf.io.decode_bmp, *files(bmp(photo))),
        "EncodeJpeg": (tf.io.encode_jpeg, photo),
        "EncodePng": (lambda x: tf.size(tf.io.decode_png(tf.io.encode_png(x))), photo[:100, :200]),
    }
