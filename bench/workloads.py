"""The models that are timed. Weights are random but seeded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import applications, layers


@dataclass
class Workload:
    function: Callable[..., tf.Tensor]
    variables: Sequence[tf.Variable]
    inputs: Sequence[np.ndarray]
    trains: bool = False


def noise(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def tokens(vocabulary: int, *shape: int) -> np.ndarray:
    return np.random.default_rng(shape).integers(0, vocabulary, shape, np.int32)


def predict(model: keras.Model, x: np.ndarray) -> Workload:
    # Untrained batch norm would let activations die out, and then any answer would look right.
    norms = [m for m in model._flatten_layers() if isinstance(m, layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0.0
    if norms:
        model(np.concatenate([x, noise(5, *x.shape[1:])]), training=True)
    return Workload(lambda x: model(x, training=False), [w.value for w in model.weights], [x])


def train(model: keras.Model, optimizer: keras.Optimizer, x: np.ndarray, y: np.ndarray) -> Workload:
    optimizer.build(model.trainable_variables)

    def step(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            logits = model(x, training=True)
            loss = tf.reduce_mean(keras.losses.sparse_categorical_crossentropy(y, logits, True))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    return Workload(step, [v.value for v in (*model.variables, *optimizer.variables)], [x, y], True)


def stack(shape: tuple[int, ...], *parts: keras.Layer, dtype: str = "float32") -> keras.Model:
    return keras.Sequential([keras.Input(shape, dtype=dtype), *parts])


def image_model(
    factory: Callable[..., keras.Model], side: int, batch: int = 1, **options: Any
) -> Workload:
    model = factory(
        weights=None, input_shape=(side, side, 3), classifier_activation=None, **options
    )
    return predict(model, noise(batch, side, side, 3))


def perceptron(batch: int) -> Workload:
    hidden = [
        part
        for n in (200, 100, 50)
        for part in (layers.Dense(n, "swish"), layers.BatchNormalization())
    ]
    return predict(stack((45,), *hidden, layers.Dense(7, "softmax")), noise(batch, 45))


def gelu(x: tf.Tensor) -> tf.Tensor:
    """In the spelling that ONNX can express, and that its runtimes fuse."""
    return x * (1 + keras.ops.erf(x / 2**0.5)) * 0.5


def decoder(depth: int, width: int, heads: int, length: int, vocabulary: int) -> keras.Model:
    start = keras.Input((length,), dtype="int32")
    x = layers.Embedding(vocabulary, width)(start) + noise(1, length, width) / 20
    for _ in range(depth):
        h = layers.LayerNormalization()(x)
        x += layers.MultiHeadAttention(heads, width // heads)(h, h, use_causal_mask=True)
        h = layers.Dense(3 * width, gelu)(layers.LayerNormalization()(x))
        x += layers.Dense(width)(h)
    return keras.Model(start, layers.Dense(vocabulary)(layers.LayerNormalization()(x)))


def wavenet() -> Workload:
    start = keras.Input((4001, 1))
    x = layers.Conv1D(40, 5, padding="causal")(start)
    for rate in (1, 2, 4, 8, 16, 32):
        value, gate = (
            layers.Conv1D(40, 3, padding="causal", dilation_rate=rate, activation=a)(x)
            for a in ("tanh", "sigmoid")
        )
        x += layers.Conv1D(40, 1)(value * gate)
    return predict(keras.Model(start, layers.Conv1D(1, 1)(x)), noise(1, 4001, 1))


def audio_classifier() -> Workload:
    parts = [layers.Conv1D(32, 80, 4)]
    for width in (32, 64, 96):
        parts += [
            layers.BatchNormalization(),
            layers.ReLU(),
            layers.MaxPool1D(4),
            layers.Conv1D(width, 3),
        ]
    return predict(
        stack((16000, 1), *parts, layers.GlobalAveragePooling1D(), layers.Dense(35)),
        noise(3, 16000, 1),
    )


def positive_definite(batch: int, n: int) -> np.ndarray:
    root = noise(batch, n, n, dtype=np.float64)
    return root @ root.transpose(0, 2, 1) / n + np.eye(n)


def cholesky_solve(batch: int, n: int, columns: int) -> Workload:
    inputs = [positive_definite(batch, n), noise(batch, n, columns, dtype=np.float64)]
    return Workload(lambda a, b: tf.linalg.cholesky_solve(tf.linalg.cholesky(a), b), [], inputs)


def small_cnn() -> keras.Model:
    convolutions = [
        layers.Conv2D(n, 3, s, "same", activation="relu")
        for n, s in ((24, 1), (48, 2), (48, 1), (80, 2))
    ]
    return stack((28, 28, 1), *convolutions, layers.GlobalAveragePooling2D(), layers.Dense(10))


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "perceptron_b1": lambda: perceptron(1),
    "perceptron_b500": lambda: perceptron(500),
    "gru_b5": lambda: predict(
        stack((60, 40), layers.GRU(96, return_sequences=True), layers.GRU(96), layers.Dense(12)),
        noise(5, 60, 40),
    ),
    "bilstm_b16": lambda: predict(
        stack(
            (37,),
            layers.Embedding(5000, 50),
            layers.Bidirectional(layers.LSTM(100, return_sequences=True)),
            layers.Dense(9),
            dtype="int32",
        ),
        tokens(5000, 16, 37),
    ),
    "wavenet": wavenet,
    "audio_cnn_b3": audio_classifier,
    "decoder_77": lambda: predict(decoder(4, 256, 8, 77, 1000), tokens(1000, 1, 77)),
    "decoder_b4": lambda: predict(decoder(2, 96, 3, 200, 300), tokens(300, 4, 200)),
    "mobilenet_v3": lambda: image_model(applications.MobileNetV3Large, 224),
    "mobilenet_v1_b3": lambda: image_model(applications.MobileNet, 160, 3, alpha=0.75),
    "densenet121": lambda: image_model(applications.DenseNet121, 192),
    "inception_v3": lambda: image_model(applications.InceptionV3, 199),
    "resnet50_v2_b2": lambda: image_model(applications.ResNet50V2, 161, 2),
    "vgg16": lambda: image_model(applications.VGG16, 96, include_top=False),
    "cholesky_small": lambda: cholesky_solve(700, 9, 2),
    "cholesky_large": lambda: cholesky_solve(1, 900, 30),
    "solve": lambda: Workload(
        tf.linalg.solve, [], [positive_definite(4, 250), noise(4, 250, 3, dtype=np.float64)]
    ),
    "train_lstm": lambda: train(
        stack((30, 20), layers.LSTM(64), layers.Dense(10)),
        keras.optimizers.RMSprop(),
        noise(24, 30, 20),
        tokens(10, 24),
    ),
    "train_decoder": lambda: train(
        decoder(2, 64, 4, 48, 200), keras.optimizers.AdamW(), tokens(200, 8, 48), tokens(199, 8, 48)
    ),
    "train_cnn": lambda: train(
        small_cnn(), keras.optimizers.Adam(), noise(20, 28, 28, 1), tokens(10, 20)
    ),
}
