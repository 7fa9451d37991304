import numpy as np
import tensorflow as tf
from oracle import d, f, raw

from cases.products import z

signal = tf.signal


def both_ways(x):
    return [signal.fft(x), signal.ifft(x)]


def real_both_ways(*lengths):
    def function(x):
        spectra = [signal.rfft(x[..., :n]) for n in lengths]
        return [
            spectra,
            [signal.irfft(s * (1 + 2j), [n]) for s, n in zip(spectra, lengths, strict=True)],
        ]

    return function


VALUES = {
    "FFT": (lambda x: [both_ways(x[:, :n]) for n in (1, 2, 24, 61, 67, 350)], z(19, 350)),
    "FFT long": (lambda x: [both_ways(x[:n]) for n in (4096, 3 * 7 * 59, 2053)], z(4096)),
    "FFT double": (
        lambda x: [both_ways(x[:, :n]) for n in (330, 331)],
        z(2, 331, dtype=np.complex128),
    ),
    "FFT of nothing": (both_ways, z(3, 0)),
    "FFT2D": (lambda x: [signal.fft2d(x), signal.ifft2d(x)], z(2, 67, 21)),
    "FFT3D": (lambda x: [signal.fft3d(x), signal.ifft3d(x)], z(2, 5, 6, 7, dtype=np.complex128)),
    "RFFT": (real_both_ways(2, 7, 30, 134, 400), f(19, 400)),
    "RFFT long": (real_both_ways(5000), d(5000)),
    "RFFT2D": (
        lambda x: [s := signal.rfft2d(x), signal.irfft2d(s * 1j, [6, 9]), signal.irfft2d(s * 1j)],
        d(2, 6, 9),
    ),
    "RFFT3D": (
        lambda x: [s := signal.rfft3d(x, [3, 4, 6]), signal.irfft3d(s * 1j, [2, 4, 5])],
        f(2, 4, 5, 7),
    ),
}

ERRORS = {
    "RFFT": (lambda x, n: raw.RFFT(input=x, fft_length=n), f(4), [8]),
    "IRFFT": (lambda x, n: raw.IRFFT(input=x, fft_length=n), z(4), [-2]),
    "FFT3D": (signal.fft3d, z(2, 2)),
}


def large():
    return {
        "FFT": (signal.fft, z(128, 1024)),
        "FFT of one": (signal.fft, z(65536)),
        "FFT of a prime length": (signal.fft, z(16, 1009)),
        "FFT of one of a prime length": (signal.fft, z(10007)),
        "IFFT double": (signal.ifft, z(100, 1000, dtype=np.complex128)),
        "FFT2D": (signal.fft2d, z(300, 420)),
        "FFT3D": (signal.fft3d, z(48, 50, 52)),
        "RFFT": (signal.rfft, f(500, 512)),
        "RFFT of an odd length": (signal.rfft, f(500, 441)),
        "RFFT of one": (signal.rfft, f(96000)),
        "IRFFT": (signal.irfft, z(500, 201)),
        "IRFFT of one": (signal.irfft, z(32769)),
        "RFFT2D": (signal.rfft2d, f(4, 256, 256)),
    }
