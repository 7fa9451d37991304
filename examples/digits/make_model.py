"""Trains the demo's model, which reads a digit drawn in a 16 x 16 grid, and saves it in model/.

It needs TensorFlow. The training images are made here, by distorting a few strokes for each digit.
"""

from pathlib import Path

import numpy as np
import tensorflow as tf

SIDE = 16

# Each style of each digit is a pen's path, as "xy" points on a grid that is 5 wide and 9 high.
STYLES = {
    0: ["10 30 42 46 38 18 06 02 10"],
    1: ["20 28", "02 20 28", "02 20 28 08 48"],
    2: ["01 10 30 41 43 08 48", "00 40 44 04 08 48"],
    3: ["01 10 30 41 43 24 45 47 38 18 07", "00 40 44 14 44 48 08"],
    4: ["38 30 05 45", "00 04 44 40 48"],
    5: ["40 00 04 33 45 47 38 18 07", "40 00 04 44 48 08"],
    6: ["30 11 04 07 18 38 47 45 34 14 05"],
    7: ["00 40 18", "00 40 34 14 44 34 28"],
    8: [
        "24 02 01 10 30 41 42 06 07 18 38 47 46 24",
        "14 03 01 10 30 41 43 34 14 05 07 18 38 47 45 34",
    ],
    9: ["43 34 14 03 01 10 30 41 45 37 18", "44 14 03 01 10 40 48"],
}


def draw(digit: int, rng: np.random.Generator) -> np.ndarray:
    path = np.array([[int(x), int(y)] for x, y in rng.choice(STYLES[digit]).split()], float)
    path += rng.normal(0, 0.2, path.shape) - np.array([2, 4])
    transform = [
        [rng.uniform(1.3, 2.8), rng.normal(0, 0.15)],
        [rng.normal(0, 0.25), rng.uniform(1.1, 1.7)],
    ]
    path = path @ transform + (SIDE - 1) / 2 + rng.normal(0, 0.8, 2)
    ink = np.linspace(path[:-1], path[1:], 24).reshape(-1, 2)
    pixels = np.stack(np.meshgrid(range(SIDE), range(SIDE)), -1)
    distance = np.linalg.norm(pixels[:, :, None] - ink, axis=-1).min(-1)
    return np.asarray(distance < rng.uniform(0.55, 1.3), np.float32)


def main() -> None:
    rng = np.random.default_rng(0)
    tf.keras.utils.set_random_seed(0)
    digits = rng.integers(0, 10, 12_000)
    images = np.stack([draw(digit, rng) for digit in digits])
    layers = tf.keras.layers
    network = tf.keras.Sequential(
        [
            layers.Input((SIDE, SIDE)),
            layers.Reshape((SIDE, SIDE, 1)),
            layers.Conv2D(12, 3, padding="same", activation="relu"),
            layers.MaxPool2D(),
            layers.Conv2D(24, 3, padding="same", activation="relu"),
            layers.MaxPool2D(),
            layers.Flatten(),
            layers.Dense(10, activation="softmax"),
        ]
    )
    network.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    network.fit(images, digits, epochs=6, validation_split=0.1, verbose=2)

    def read(image: tf.Tensor) -> dict[str, tf.Tensor]:
        probabilities = network(image)
        return {"digit": tf.argmax(probabilities, -1), "probabilities": probabilities}

    module = tf.Module()
    module.weights = [weight.value for weight in network.weights]
    signature = tf.function(read, input_signature=[tf.TensorSpec((None, SIDE, SIDE), name="image")])
    tf.saved_model.save(module, str(Path(__file__).parent / "model"), signatures=signature)


if __name__ == "__main__":
    main()
