"""What test_keras.py sweeps. A line makes a layer or a function, and has its inputs."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers as L
from oracle import f, ints, strings

ROW, SEQUENCE, IMAGE, VOLUME = f(3, 7), f(3, 11, 5), f(2, 9, 11, 3), f(2, 5, 7, 6, 3)
PIXELS, IDS = abs(IMAGE) * 60, ints(0, 13, 3, 7)
TEXT = strings([["The quick, brown fox"], ["jumps over"], ["the lazy dog's back!"]])


def chain(*makers):
    return lambda: keras.Sequential([make() for make in makers])


def training(make):
    """The layer as it behaves while it is trained."""

    def model():
        layer = make()
        return Function(lambda x: layer(x, training=True), layer)

    return model


class Function:
    """A function that uses some layers."""

    def __init__(self, function, *layers):
        self.function, self.layers = function, layers

    def __call__(self, *inputs):
        return self.function(*inputs)

    @property
    def variables(self):
        return [variable for layer in self.layers for variable in layer.variables]


def merging(make):
    def model():
        layer = make()
        return Function(lambda *inputs: layer(list(inputs)), layer)

    return model


def plain(function):
    return lambda: Function(function)


def adapted(layer, data):
    layer.adapt(data)
    return layer


def every(names, make):
    def model():
        layers = [make(name) for name in names.split()]
        return Function(lambda *inputs: [layer(*inputs) for layer in layers], *layers)

    return model


def named(*arguments, **options):
    return lambda name: getattr(L, name)(*arguments, **options)


ACTIVATIONS = """celu elu exponential gelu hard_shrink hard_sigmoid hard_silu hard_tanh leaky_relu
    log_sigmoid log_softmax mish relu relu6 selu sigmoid silu soft_shrink softmax softplus softsign
    sparse_plus sparsemax squareplus tanh tanh_shrink"""
LOSSES = """binary_crossentropy binary_focal_crossentropy categorical_crossentropy categorical_hinge
    categorical_focal_crossentropy cosine_similarity dice hinge huber kl_divergence log_cosh
    mean_absolute_error mean_absolute_percentage_error mean_squared_error poisson squared_hinge
    mean_squared_logarithmic_error tversky"""


def losses(labels, logits):
    truth, p = tf.one_hot(labels, 7), tf.nn.softmax(logits)
    sparse = keras.losses.sparse_categorical_crossentropy(labels, logits, from_logits=True)
    return sparse, [keras.losses.get(name)(truth, p) for name in LOSSES.split()]


def metrics():
    names = "AUC Precision Recall BinaryAccuracy F1Score R2Score RootMeanSquaredError BinaryIoU"
    all_metrics = [getattr(keras.metrics, name)() for name in names.split()]
    return Function(lambda y, p: [m(y, tf.stop_gradient(p)) for m in all_metrics], *all_metrics)


def attention(make):
    def model():
        layer = make()
        return Function(lambda x: layer(x, x[:, 2:], use_causal_mask=True), layer)

    return model


LAYERS = {
    "Dense": (lambda: L.Dense(9, "tanh"), SEQUENCE),
    "EinsumDense": (lambda: L.EinsumDense("abc,cde->abde", (None, 3, 2), bias_axes="e"), SEQUENCE),
    "Embedding": (lambda: L.Embedding(13, 5), IDS),
    "activations": (every(ACTIVATIONS, L.Activation), ROW),
    "activation layers": (every("ELU LeakyReLU PReLU ReLU Softmax", named()), SEQUENCE),
    "ReLU with bounds": (lambda: L.ReLU(1.5, 0.1, 0.2), ROW),
    "Conv1D": (lambda: L.Conv1D(7, 3, padding="causal", dilation_rate=2), SEQUENCE),
    "Conv2D": (lambda: L.Conv2D(5, (3, 2), (2, 1), "same", activation="relu"), IMAGE),
    "Conv2D dilated": (lambda: L.Conv2D(5, 3, dilation_rate=2, padding="same"), IMAGE),
    "Conv3D": (lambda: L.Conv3D(5, (2, 3, 1), 2, "same"), VOLUME),
    "convolutions 1-D": (every("Conv1DTranspose SeparableConv1D", named(3, 4, 2)), SEQUENCE),
    "convolutions 2-D": (every("Conv2DTranspose SeparableConv2D", named(5, 3, 2, "same")), IMAGE),
    "Conv3DTranspose": (lambda: L.Conv3DTranspose(2, 2, (1, 2, 2)), VOLUME),
    "DepthwiseConv1D": (lambda: L.DepthwiseConv1D(3, depth_multiplier=2), SEQUENCE),
    "DepthwiseConv2D": (lambda: L.DepthwiseConv2D(3, 2, "same", 3), IMAGE),
    "pooling 1-D": (every("MaxPooling1D AveragePooling1D", named(3, 2, "same")), SEQUENCE),
    "pooling 2-D": (every("MaxPooling2D AveragePooling2D", named((3, 2), 2, "same")), IMAGE),
    "pooling 3-D": (every("MaxPooling3D AveragePooling3D", named(2)), VOLUME),
    "global pooling": (every("GlobalMaxPooling2D GlobalAveragePooling2D", named()), IMAGE),
    "channels first": (lambda: L.MaxPooling2D(2, data_format="channels_first"), IMAGE),
    "normalization": (
        every("BatchNormalization LayerNormalization RMSNormalization UnitNormalization", named()),
        IMAGE,
    ),
    "BatchNormalization training": (training(L.BatchNormalization), IMAGE),
    "GroupNormalization": (lambda: L.GroupNormalization(3), f(2, 5, 7, 6)),
    "SpectralNormalization": (training(lambda: L.SpectralNormalization(L.Dense(5))), ROW),
    "SimpleRNN": (lambda: L.SimpleRNN(7, return_sequences=True), SEQUENCE),
    "LSTM": (lambda: L.LSTM(7, return_state=True), SEQUENCE),
    "GRU": (lambda: L.GRU(7, go_backwards=True, reset_after=False), SEQUENCE),
    "GRU unrolled": (lambda: L.GRU(3, unroll=True), f(2, 3, 5)),
    "masked Bidirectional": (
        chain(lambda: L.Embedding(13, 5, mask_zero=True), lambda: L.Bidirectional(L.LSTM(3))),
        IDS,
    ),
    "LSTM with dropout": (training(lambda: L.LSTM(3, dropout=0.3, seed=1)), SEQUENCE),
    "ConvLSTM1D": (lambda: L.ConvLSTM1D(2, 3), f(2, 3, 7, 3)),
    "TimeDistributed": (lambda: L.TimeDistributed(L.Dense(3)), f(2, 3, 5)),
    "MultiHeadAttention": (attention(lambda: L.MultiHeadAttention(3, 7)), SEQUENCE),
    "GroupQueryAttention": (attention(lambda: L.GroupQueryAttention(3, 4, 2)), SEQUENCE),
    "Attention": (merging(lambda: L.Attention(use_scale=True)), SEQUENCE, f(3, 4, 5)),
    "AdditiveAttention": (merging(L.AdditiveAttention), SEQUENCE, f(3, 4, 5)),
    "merging": (
        merging(every("Add Subtract Multiply Average Maximum Minimum Concatenate", named())),
        ROW,
        f(3, 7, seed=1),
    ),
    "Dot": (merging(lambda: L.Dot((1, 2), normalize=True)), f(3, 5, 2), f(3, 4, 5)),
    "reshaping 1-D": (every("Cropping1D UpSampling1D ZeroPadding1D", named(2)), SEQUENCE),
    "reshaping 2-D": (every("Cropping2D UpSampling2D ZeroPadding2D", named((1, 2))), IMAGE),
    "reshaping 3-D": (every("Cropping3D UpSampling3D ZeroPadding3D", named(2)), VOLUME),
    "reshaping": (
        chain(lambda: L.Permute((2, 1)), L.Flatten, lambda: L.RepeatVector(2)),
        SEQUENCE,
    ),
    "dropout": (
        training(
            chain(
                lambda: L.Dropout(0.3, seed=1),
                lambda: L.SpatialDropout2D(0.3, seed=2),
                lambda: L.AlphaDropout(0.3, seed=3),
                lambda: L.GaussianDropout(0.3, seed=4),
                lambda: L.GaussianNoise(0.3, seed=5),
            )
        ),
        IMAGE,
    ),
    "Resizing": (
        every("bilinear nearest bicubic lanczos3", lambda name: L.Resizing(13, 5, name)),
        IMAGE,
    ),
    "CenterCrop": (chain(lambda: L.CenterCrop(4, 7), lambda: L.Rescaling(0.5, 1)), IMAGE),
    **{
        name: (training(lambda name=name, x=x: getattr(L, name)(*x, seed=1)), PIXELS)
        for name, x in {
            "RandomFlip": (),
            "RandomCrop": (5, 7),
            "RandomRotation": (0.2,),
            "RandomZoom": (0.2,),
            "RandomTranslation": (0.2, 0.1),
            "RandomContrast": (0.3,),
            "RandomBrightness": (0.3,),
            "RandomHue": (0.3,),
            "RandomSharpness": (0.3,),
            "RandomErasing": (),
        }.items()
    },
    "Normalization": (lambda: adapted(L.Normalization(), ROW), ROW),
    "Discretization": (lambda: L.Discretization([-1, 0, 0.5], output_mode="one_hot"), ROW),
    "CategoryEncoding": (
        every("multi_hot count", lambda mode: L.CategoryEncoding(13, mode)),
        IDS,
    ),
    "Hashing": (every("a b", lambda name: L.Hashing(17, salt=None if name == "a" else 3)), TEXT),
    "HashedCrossing": (merging(lambda: L.HashedCrossing(11)), TEXT, ints(0, 5, 3, 1)),
    "IntegerLookup": (lambda: L.IntegerLookup(vocabulary=[3, 5, 8], num_oov_indices=2), IDS),
    "StringLookup": (lambda: L.StringLookup(vocabulary=["jumps over", "x"]), TEXT),
    "TextVectorization": (lambda: adapted(L.TextVectorization(), TEXT[:2]), TEXT),
    "tf-idf": (lambda: adapted(L.TextVectorization(ngrams=2, output_mode="tf_idf"), TEXT), TEXT),
    "MelSpectrogram": (lambda: L.MelSpectrogram(64, 24, num_mel_bins=7), f(2, 301)),
    "mixed precision": (lambda: L.Dense(5, "relu", dtype="mixed_float16"), ROW),
    "losses": (plain(losses), ints(0, 7, 3), ROW),
    "metrics": (metrics, (ROW > 0).astype(np.float32), abs(f(3, 7, seed=2)) % 1),
}

SQUARE = f(2, 5, 5) + 4 * np.eye(5, dtype=np.float32)
BOXES = np.sort(abs(f(9, 2, 2)) % 1, 1).reshape(9, 4)


def ragged(x):
    rows = tf.RaggedTensor.from_row_lengths(x, [2, 0, 1])
    return rows.to_tensor(), tf.reduce_sum(rows, 1), tf.gather(rows, [2, 0]).flat_values


def sparse(x):
    s = tf.sparse.from_dense(tf.nn.relu(x))
    ids = tf.SparseTensor([[0, 0], [0, 1], [2, 0]], tf.constant([1, 2, 0], tf.int64), [3, 2])
    return (
        tf.sparse.sparse_dense_matmul(s, x, adjoint_b=True),
        tf.sparse.to_dense(tf.sparse.transpose(s)),
        tf.nn.safe_embedding_lookup_sparse(x, ids),
    )


def python_loop(x):
    total = tf.zeros_like(x[0])
    for row in x:
        if tf.reduce_sum(row) > 0:
            total += tf.sin(row * total + 1)
    return total


def dataset(x):
    rows = tf.data.Dataset.from_tensor_slices(tf.stop_gradient(x)).map(tf.square).batch(2)
    return rows.reduce(0.0, lambda total, batch: total + tf.reduce_sum(batch))


def reversed_gradient(x):
    return tf.sin(tf.custom_gradient(lambda y: (tf.round(y), lambda g: -2 * g))(x * 3))


def gradient_with_captures(x):
    @tf.custom_gradient
    def rounded(y):
        slope = tf.cos(y)
        return tf.round(y), lambda g: g * slope * y

    return rounded(x * 3) ** 2


def words(text):
    parts = tf.strings.split(tf.strings.regex_replace(tf.strings.lower(text[:, 0]), "[,!]", ""))
    return parts.to_tensor(), tf.strings.reduce_join(parts, -1, separator="-"), parts.row_lengths()


EVERYDAY = {
    "indexing": (lambda x: (x[::-1, 1:9:2, None], x[..., -1], x[x > 0], x[0][1]), SEQUENCE),
    "masks": (lambda x: tf.where(tf.sequence_mask([2, 7, 0], 7), x, -1.0), ROW),
    "sorting": (lambda x: (tf.sort(x), tf.argsort(x, 0), tf.math.top_k(x, 3)[0]), ROW),
    "statistics": (
        lambda x: (tf.math.reduce_std(x, 1), tf.reduce_logsumexp(x, 0), tf.nn.moments(x, [0, 2])),
        SEQUENCE,
    ),
    "norms": (
        lambda x: (tf.norm(x, 3, 1), tf.clip_by_norm(x, 1.0), tf.math.l2_normalize(x, 1)),
        ROW,
    ),
    "clipping": (lambda x: tf.clip_by_global_norm([x, tf.clip_by_value(x, -1, 0.5)], 2.0), ROW),
    "repeats": (lambda x: (tf.repeat(x, [2, 0, 1], 0), tf.roll(x, 2, 1), tf.tile(x, [1, 2])), ROW),
    "meshgrid": (lambda x: tf.meshgrid(x[0], tf.linspace(x[1, 0], x[1, 1], 5)), ROW),
    "products": (
        lambda x: (tf.tensordot(x, x, [[0, 2], [0, 2]]), tf.einsum("bij,bkj,bkl->il", x, x, x)),
        SEQUENCE,
    ),
    "scans": (lambda x: (tf.cumsum(x, 1), tf.scan(lambda a, b: tf.tanh(a * b), x)), ROW),
    "vectorized_map": (lambda x: tf.vectorized_map(lambda m: m @ tf.transpose(m), x), SEQUENCE),
    "Python's loops": (python_loop, f(7, 3)),
    "scatter": (
        lambda x: (
            tf.tensor_scatter_nd_add(x, [[2], [0]], x[:2] ** 2),
            tf.math.unsorted_segment_mean(x, [1, 0, 1], 3),
            tf.gather(x, [[1, 1], [0, 6], [3, 2]], batch_dims=1),
        ),
        ROW,
    ),
    "counting": (
        lambda i: (tf.math.confusion_matrix(i[0], i[1]), tf.unique(i[0]), tf.math.bincount(i)),
        IDS,
    ),
    "solving": (
        lambda a: (tf.linalg.solve(a, a**2), tf.linalg.inv(a), tf.linalg.slogdet(a)[1]),
        SQUARE,
    ),
    "Gaussian process": (
        lambda a: tf.linalg.cholesky_solve(
            tf.linalg.cholesky(a @ tf.linalg.matrix_transpose(a)), a
        ),
        SQUARE,
    ),
    "spectra": (lambda a: (tf.linalg.svd(a, compute_uv=False), tf.linalg.eigvalsh(a)), SQUARE),
    "matrix functions": (
        lambda a: (tf.linalg.expm(a / 4), tf.linalg.pinv(a), tf.linalg.trace(a)),
        SQUARE,
    ),
    "signals": (
        lambda x: (abs(tf.signal.stft(x, 32, 12)), tf.signal.dct(x), tf.signal.frame(x, 5, 3)),
        f(2, 90),
    ),
    "inverse_stft": (lambda x: tf.signal.inverse_stft(tf.signal.stft(x, 16, 8), 16, 8), f(2, 50)),
    "images": (
        lambda x: (
            tf.image.per_image_standardization(x),
            tf.image.resize_with_pad(x, 7, 7),
            tf.image.flip_up_down(tf.image.rgb_to_grayscale(x)),
            tf.image.sobel_edges(x),
            tf.image.total_variation(x),
        ),
        IMAGE,
    ),
    "ssim": (lambda x: tf.image.ssim(x, x * 0.8 + 3, 255, filter_size=3), PIXELS),
    "detection": (
        lambda x, b: (
            tf.image.non_max_suppression(b, b[:, 0], 5),
            tf.image.crop_and_resize(x, tf.stop_gradient(b), [0] * 9, [3, 2]),
        ),
        IMAGE,
        BOXES,
    ),
    "CTC": (
        lambda x: tf.nn.ctc_loss([[1, 2], [3, 3], [2, 0]], x, [2, 2, 1], [11] * 3, False),
        SEQUENCE,
    ),
    "tf.nn": (
        lambda x: (
            tf.nn.sigmoid_cross_entropy_with_logits(tf.sigmoid(x), x),
            tf.nn.local_response_normalization(x),
            tf.nn.depth_to_space(tf.nn.crelu(x)[..., :4], 2),
            tf.nn.silu(x),
        ),
        IMAGE,
    ),
    "stateless random": (
        lambda x: (
            x * tf.random.stateless_normal([3, 7], [1, 2]),
            tf.random.stateless_categorical(x, 4, [3, 4]),
            tf.nn.experimental.stateless_dropout(x, 0.4, [5, 6]),
        ),
        ROW,
    ),
    "ragged": (ragged, ROW),
    "sparse": (sparse, ROW),
    "tf.data": (dataset, ROW),
    "strings": (words, TEXT),
    "a custom gradient": (reversed_gradient, ROW),
    "a custom gradient with captures": (gradient_with_captures, ROW),
}

MODELS = LAYERS | {name: (plain(line[0]), *line[1:]) for name, line in EVERYDAY.items()}
PLAIN = "Adadelta Adafactor Adagrad Adam AdamW Adamax Ftrl Lamb Lion Nadam"
OPTIMIZERS = {
    name: lambda name=name: getattr(keras.optimizers, name)(0.05) for name in PLAIN.split()
} | {
    "SGD": lambda: keras.optimizers.SGD(0.05, 0.9, nesterov=True, global_clipnorm=0.5),
    "RMSprop": lambda: keras.optimizers.RMSprop(0.05, momentum=0.5, centered=True, use_ema=True),
    "AMSGrad on a schedule": lambda: keras.optimizers.Adam(
        keras.optimizers.schedules.CosineDecay(0.05, 5), amsgrad=True, gradient_accumulation_steps=2
    ),
    "LossScaleOptimizer": lambda: keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.05)),
}
