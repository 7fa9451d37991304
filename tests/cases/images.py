import numpy as np
import tensorflow as tf
from oracle import f, ints, raw

BOXES = np.abs(f(40, 4)) / 2

VALUES = {
    "resize": (
        lambda x: [
            op(images=x, size=[7, 4], align_corners=a, half_pixel_centers=h)
            for op in (raw.ResizeBilinear, raw.ResizeNearestNeighbor)
            for a, h in ((False, False), (True, False), (False, True))
        ],
        f(2, 5, 9, 3),
    ),
    "CropAndResize": (
        lambda x, b: [
            tf.image.crop_and_resize(x, b, ints(0, 2, 40), [3, 4], m, 9)
            for m in ("bilinear", "nearest")
        ],
        f(2, 6, 7, 3),
        BOXES,
    ),
    "NonMaxSuppression": (
        lambda b, s: [
            tf.image.non_max_suppression(b, s, 9, 0.3, 0.1),
            raw.NonMaxSuppressionV2(boxes=b, scores=s, max_output_size=30, iou_threshold=0.1),
        ],
        BOXES,
        f(40),
    ),
}

ERRORS = {}
