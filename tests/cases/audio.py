import numpy as np
import tensorflow as tf
from oracle import f, raw

WAV = tf.audio.encode_wav(f(900, 2) / 4, 8000).numpy()

VALUES = {
    "DecodeWav": (
        lambda w: [tf.audio.decode_wav(w), tf.audio.decode_wav(w, 3, 1000)],
        np.array(WAV, object),
    ),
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
}
