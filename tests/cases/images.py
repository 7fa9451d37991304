import numpy as np
import tensorflow as tf
from oracle import SPECIAL, d, f, ints, raw

BOXES = np.abs(f(40, 4)) / 2
IMAGES = f(2, 5, 9, 3)
BYTES = ints(0, 256, 2, 11, 7, 3, dtype=np.uint8)
RGB = np.abs(f(2, 5, 7, 3)) / 2
# Greys, ties, and channels that are zero or negative.
CORNERS = np.float32(np.indices((4, 4, 4)).reshape(3, -1).T / 2 - 0.5)[None]
TRANSFORMS = np.float32(
    [[0.8, -0.6, 3, 0.6, 0.8, -4, 0, 0], [2.1, 0.3, -19, 0, 3.3, 9, 0.01, 0.02]]
)
FILTERS = ["lanczos1", "lanczos3", "lanczos5", "gaussian"]
FILTERS += ["box", "triangle", "keyscubic", "mitchellcubic"]
PLACEMENTS = ((False, False), (True, False), (False, True))


def resizes(op):
    return lambda x: [
        op(images=x, size=size, align_corners=a, half_pixel_centers=h)
        for a, h in PLACEMENTS
        for size in ([7, 4], [1, 20])
    ]


def resize_grads(op):
    return lambda g, x: [
        op(grads=g, original_image=x, align_corners=a, half_pixel_centers=h) for a, h in PLACEMENTS
    ]


def filtered(x, size, scale, shift=(0, 0), kernel="lanczos3", antialias=True):
    return raw.ScaleAndTranslate(
        images=x,
        size=size,
        scale=scale,
        translation=np.float32(shift),
        kernel_type=kernel,
        antialias=antialias,
    )


def warp(x, transforms, size=(6, 8), how="BILINEAR", edge="CONSTANT"):
    return raw.ImageProjectiveTransformV3(
        images=x,
        transforms=transforms,
        output_shape=size,
        fill_value=7.0,
        interpolation=how,
        fill_mode=edge,
    )


def warps(x, transforms):
    edges = ("CONSTANT", "NEAREST", "REFLECT", "WRAP")
    return [
        warp(x, transforms, how=how, edge=edge) for how in ("NEAREST", "BILINEAR") for edge in edges
    ]


def crop_grads(g, x, boxes, which):
    return [
        raw.CropAndResizeGradImage(
            grads=g, boxes=boxes, box_ind=which, image_size=tf.shape(x), T=x.dtype
        ),
        raw.CropAndResizeGradBoxes(grads=g, image=x, boxes=boxes, box_ind=which),
    ]


def suppress(op, boxes, scores, most=12, **more):
    number = scores.dtype.as_numpy_dtype
    more = {name: number(x) if isinstance(x, float) else x for name, x in more.items()}
    return op(
        boxes=boxes,
        scores=scores,
        max_output_size=most,
        iou_threshold=number(0.2),
        score_threshold=number(-0.5),
        **more,
    )


VALUES = {
    "ResizeBilinear": (resizes(raw.ResizeBilinear), IMAGES),
    "ResizeBicubic": (resizes(raw.ResizeBicubic), f(1, 9, 5, 38)),
    "ResizeNearestNeighbor": (resizes(raw.ResizeNearestNeighbor), IMAGES),
    "ResizeArea": (
        lambda x: [
            raw.ResizeArea(images=x, size=size, align_corners=a)
            for a in (False, True)
            for size in ([2, 4], [13, 1])
        ],
        IMAGES,
    ),
    "ResizeBilinear of other types": (
        lambda *xs: [
            tf.image.resize(x, [4, 6], m) for x in xs for m in ("bilinear", "area", "nearest")
        ],
        ints(-999, 999, 1, 3, 2, 1),
        f(1, 3, 9, 2, dtype=np.float16),
        f(0, 3, 3, 3),
    ),
    "ResizeBilinear of infinities": (
        lambda x: [
            tf.image.resize(x, [7, 12]),
            tf.stop_gradient(tf.image.crop_and_resize(x, [[0, 0, 1, 1]], [0], [7, 5], "nearest")),
        ],
        SPECIAL.reshape(1, 4, 4, 1),
    ),
    # The last bit decides these.
    "ResizeBilinear back to bytes": (
        lambda x: [
            tf.cast(tf.image.resize(x, size, m, antialias=a), tf.int32)
            for m, a in (
                ("bilinear", False),
                ("bilinear", True),
                ("bicubic", False),
                ("lanczos3", True),
            )
            for size in ([30, 23], [6, 5])
        ],
        BYTES // 200 * 255,
    ),
    "ResizeBilinearGrad": (resize_grads(raw.ResizeBilinearGrad), f(2, 7, 4, 3), IMAGES),
    "ResizeBilinearGrad half": (
        resize_grads(raw.ResizeBilinearGrad),
        f(2, 7, 4, 3),
        np.float16(IMAGES),
    ),
    "ResizeBicubicGrad": (resize_grads(raw.ResizeBicubicGrad), f(2, 7, 4, 3), IMAGES),
    "ResizeNearestNeighborGrad": (
        lambda *gs: [
            raw.ResizeNearestNeighborGrad(
                grads=g, size=[3, 9], align_corners=a, half_pixel_centers=h
            )
            for g in gs
            for a, h in PLACEMENTS
        ],
        d(2, 7, 4, 3),
        BYTES,
    ),
    "ScaleAndTranslate": (
        lambda x, scale: [
            filtered(x, [9, 4], scale, (1.5, -0.7), k, a) for k in FILTERS for a in (False, True)
        ],
        IMAGES,
        np.float32([1.7, 0.4]),
    ),
    "ScaleAndTranslateGrad": (
        lambda g, x: raw.ScaleAndTranslateGrad(
            grads=g, original_image=x, scale=[1.7, 0.4], translation=[1.0, 0]
        ),
        f(2, 9, 4, 3),
        IMAGES,
    ),
    "CropAndResize": (
        lambda x, b: [
            tf.image.crop_and_resize(x, b, ints(0, 2, 40), size, m, 9)
            for m in ("bilinear", "nearest")
            for size in ([3, 4], [1, 2])
        ],
        f(2, 6, 7, 3),
        BOXES,
    ),
    "CropAndResize bytes": (
        lambda x: tf.image.crop_and_resize(x, BOXES[:2], [1, 1], [5, 5]),
        BYTES,
    ),
    "CropAndResizeGradImage": (crop_grads, f(4, 3, 2, 3), IMAGES, BOXES[:4], [1, 0, 1, 1]),
    "ImageProjectiveTransformV3": (warps, IMAGES, TRANSFORMS),
    "ImageProjectiveTransformV3 bytes": (warps, BYTES, TRANSFORMS[:1]),
    "RGBToHSV": (lambda *xs: [tf.image.rgb_to_hsv(x) for x in xs], RGB, RGB[0, 0, 0], CORNERS + 1),
    # TensorFlow's second derivatives are wrong where a channel is not positive.
    "RGBToHSV dark": (lambda x: tf.stop_gradient(tf.image.rgb_to_hsv(x)), CORNERS),
    "RGBToHSV double": (tf.image.rgb_to_hsv, np.float64(RGB)),
    "HSVToRGB": (lambda *xs: [tf.image.hsv_to_rgb(x) for x in xs], RGB, d(5, 3), np.float16(RGB)),
    "AdjustHue": (
        lambda *xs: [raw.AdjustHue(images=x, delta=t) for x in xs for t in (-0.8, 0.3)],
        RGB,
        CORNERS,
    ),
    "AdjustSaturation": (
        lambda *xs: [raw.AdjustSaturation(images=x, scale=s) for x in xs for s in (0.3, 2.5)],
        RGB,
        CORNERS,
    ),
    "AdjustContrastv2": (
        lambda *xs: [raw.AdjustContrastv2(images=x, contrast_factor=1.5) for x in xs],
        f(2, 2, 3, 4, 5),
        RGB[0],
    ),
    "DrawBoundingBoxesV2": (
        lambda x, boxes: [
            raw.DrawBoundingBoxesV2(images=image, boxes=boxes, colors=colors)
            for image in (x, x[..., :1])
            for colors in (f(3, 4), f(0, 4))
        ],
        f(2, 19, 23, 3),
        f(2, 12, 4) / 3 + np.float32([0.2, 0.2, 0.8, 0.8]),
    ),
    "NonMaxSuppression": (
        lambda b, s: [
            tf.image.non_max_suppression(b, s, 9, 0.3, 0.1),
            raw.NonMaxSuppressionV2(boxes=b, scores=s, max_output_size=30, iou_threshold=0.1),
            raw.NonMaxSuppression(boxes=b, scores=tf.round(s), max_output_size=99),
            raw.NonMaxSuppression(boxes=b[:0], scores=s[:0], max_output_size=3),
        ],
        BOXES,
        f(40),
    ),
    "NonMaxSuppressionV4": (
        lambda b, s: [
            suppress(raw.NonMaxSuppressionV4, b, s, 30, pad_to_max_output_size=p)
            for p in (False, True)
        ],
        np.float16(BOXES),
        np.float16(f(40)),
    ),
    "NonMaxSuppressionV5": (
        lambda b, s: [
            suppress(
                raw.NonMaxSuppressionV5, b, s, 30, soft_nms_sigma=sigma, pad_to_max_output_size=p
            )
            for sigma, p in ((0.0, True), (0.1, False))
        ],
        BOXES,
        f(40),
    ),
    "CombinedNonMaxSuppression": (
        lambda b, s: [
            tf.image.combined_non_max_suppression(b, s, 3, 20, 0.2, 0.5),
            tf.image.combined_non_max_suppression(b[:, :, :1], s, 2, 20, 0.2, -1, True, False),
            tf.image.combined_non_max_suppression(b, s, 9, 4),
        ],
        np.abs(f(2, 15, 3, 4)) / 2,
        f(2, 15, 3),
    ),
}

ERRORS = {
    "ResizeBilinear size": (lambda x, s: raw.ResizeBilinear(images=x, size=s), IMAGES, [3, 0]),
    "ResizeArea empty": (lambda x: raw.ResizeArea(images=x, size=[2, 2]), f(1, 0, 2, 3)),
    "ResizeBicubic rank": (lambda x: raw.ResizeBicubic(images=x, size=[2, 2]), f(2, 3)),
    "ScaleAndTranslate scale": (lambda x, s: filtered(x, [2, 2], s), IMAGES, np.float32([1, -1])),
    "CropAndResize index": (
        lambda x, i: tf.image.crop_and_resize(x, BOXES[:1], i, [2, 2]),
        IMAGES,
        [2],
    ),
    "ImageProjectiveTransformV3": (warp, IMAGES, f(3, 8)),
    "AdjustSaturation": (lambda x: raw.AdjustSaturation(images=x, scale=2), f(2, 2, 4)),
    "AdjustHue": (lambda x: raw.AdjustHue(images=x, delta=0.1), f(2, 3)),
    "DrawBoundingBoxesV2": (
        lambda x, b: raw.DrawBoundingBoxesV2(images=x, boxes=b, colors=f(1, 4)),
        IMAGES,
        f(1, 2, 4),
    ),
    "NonMaxSuppressionV3": (lambda b, s: suppress(raw.NonMaxSuppressionV3, b, s), BOXES, f(39)),
    "CombinedNonMaxSuppression": (
        lambda b, s: tf.image.combined_non_max_suppression(b, s, 1, 1)[0],
        f(1, 5, 2, 4),
        f(1, 5, 3),
    ),
}


def large():
    photo, features = np.abs(f(1, 480, 640, 3)), f(1, 40, 40, 128)
    corners = np.abs(f(3000, 2))
    boxes = np.concatenate([corners, corners + 0.3], 1) / 3
    small = f(1, 224, 224, 3)
    return {
        **{
            f"Resize {m} {name}": (lambda x, m=m, size=size: tf.image.resize(x, size, m), x)
            for m in ("bilinear", "bicubic", "area", "nearest", "lanczos3")
            for name, x, size in (("photo", photo, [300, 300]), ("features", features, [80, 80]))
        },
        "ResizeBilinear bytes": (lambda x: tf.image.resize(x, [512, 512]), np.uint8(photo * 50)),
        "ResizeBilinearGrad": (
            lambda g, x: raw.ResizeBilinearGrad(grads=g, original_image=x),
            small,
            photo,
        ),
        "ResizeNearestNeighborGrad": (
            lambda g: raw.ResizeNearestNeighborGrad(grads=g, size=[20, 20]),
            features,
        ),
        "CropAndResize": (
            lambda x, b: tf.image.crop_and_resize(x, b, [0] * 50, [14, 14]),
            features,
            boxes[:50],
        ),
        # An image for each box, since TensorFlow's threads race where two overlap.
        "CropAndResizeGradImage": (
            crop_grads,
            f(50, 7, 7, 128),
            f(50, 10, 10, 128),
            boxes[:50],
            list(range(50)),
        ),
        "ImageProjectiveTransformV3": (
            lambda x: warp(x, TRANSFORMS[:1], [224, 224], edge="REFLECT"),
            small,
        ),
        "RGBToHSV": (tf.image.rgb_to_hsv, photo),
        "HSVToRGB": (tf.image.hsv_to_rgb, photo),
        "AdjustHue": (lambda x: raw.AdjustHue(images=x, delta=0.2), photo),
        "AdjustSaturation": (lambda x: raw.AdjustSaturation(images=x, scale=1.2), photo),
        "AdjustContrastv2": (lambda x: raw.AdjustContrastv2(images=x, contrast_factor=1.2), photo),
        "DrawBoundingBoxesV2": (
            lambda x: tf.image.draw_bounding_boxes(x, boxes[None, :20], f(3, 4)),
            photo,
        ),
        "NonMaxSuppressionV3": (
            lambda b, s: suppress(raw.NonMaxSuppressionV3, b, s, 300),
            boxes,
            f(3000),
        ),
        "NonMaxSuppressionV5": (
            lambda b, s: suppress(raw.NonMaxSuppressionV5, b, s, 100, soft_nms_sigma=0.5),
            boxes,
            f(3000),
        ),
        "CombinedNonMaxSuppression": (
            lambda b, s: tf.image.combined_non_max_suppression(b, s, 20, 100, 0.5, 0.0),
            boxes[None, :, None],
            f(1, 3000, 20),
        ),
    }
