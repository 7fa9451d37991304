import numpy as np
import tensorflow as tf
from oracle import f, raw

WAV = tf.audio.encode_wav(f(900, 2) / 4, 8000).numpy()

HALVES = np.arange(-8, 8, dtype=np.float32).reshape(8, 2) / 65536

VALUES = {
    "DecodeWav": (
        lambda w: [tf.audio.decode_wav(w), tf.audio.decode_wav(w, 3, 1000)],
        np.array(WAV, object),
    ),
    "EncodeWav": (lambda x: tf.audio.encode_wav(x, 44100), np.concatenate([f(50, 2), HALVES])),
    "AudioSpectrogram": (
        lambda x: [raw.AudioSpectrogram(input=x, window_size=w, stride=70) for w in (2, 64, 100)],
        f(900, 2),
    ),
    "Mfcc": (
        lambda s, rate: raw.Mfcc(spectrogram=s, sample_rate=rate),
        f(2, 3, 257) ** 2,
        np.int32(16000),
    ),
}

ERRORS = {
    "DecodeWav": (lambda w: tf.audio.decode_wav(w)[0], np.array(WAV[:100], object)),
    "EncodeWav": (lambda x: tf.audio.encode_wav(x, 0), f(3, 1)),
}


def large():
    sound = f(160_000, 1) / 4
    return {
        "DecodeWav": (
            tf.audio.decode_wav,
            np.array(tf.audio.encode_wav(sound, 8000).numpy(), object),
        ),
        "EncodeWav": (lambda x: tf.audio.encode_wav(x, 8000), sound),
        "AudioSpectrogram": (
            lambda x: raw.AudioSpectrogram(input=x, window_size=480, stride=160),
            sound[:48_000],
        ),
        "Mfcc": (lambda s: raw.Mfcc(spectrogram=s, sample_rate=16000), f(1, 300, 257) ** 2),
    }
