"""examples/stencil/camera.rise against NumPy."""

import numpy as np
import pytest


def develop(raw, matrix, curve):
    neighbours = [raw[:-4, 2:-2], raw[4:, 2:-2], raw[2:-2, :-4], raw[2:-2, 4:]]
    clean = np.minimum(raw[2:-2, 2:-2], np.max(neighbours, axis=0))
    y, x = np.indices(clean.shape) % 2

    def mean_of_nearest(has_colour):
        def window(image):
            return np.lib.stride_tricks.sliding_window_view(image, (3, 3)).sum(axis=(2, 3))

        around = window(clean * has_colour) / window(has_colour)
        return np.where(has_colour[1:-1, 1:-1], clean[1:-1, 1:-1], around)

    planes = np.array([mean_of_nearest(mask) for mask in (x > y, x == y, x < y)])
    mixed = np.tensordot(matrix[:, :3], planes, 1) + matrix[:, 3, None, None]
    return curve[np.clip(mixed.astype(int), 0, len(curve) - 1)]


@pytest.mark.parametrize("loops", ["", "--auto --estimate h=500,w=1000"])
def test_the_camera_pipeline(sketchsat, loops):
    random = np.random.default_rng(0)
    raw = random.integers(0, 1024, (2 * 11 + 6, 2 * 45 + 6), np.uint16)
    raw[9, 30] = 65535
    # Eighths keep the arithmetic exact, and these reach past both ends of the curve.
    matrix = np.array([[14, -4, -2, 8], [-3, 13, -2, -40], [1, -6, 15, 0]], np.float32) / 8
    curve = (255 * np.linspace(0, 1, 1024) ** 0.45).astype(np.uint8)
    for name, value in [("raw", raw), ("matrix", matrix), ("curve", curve)]:
        np.save(name, value)
    inputs = "--in raw=raw.npy --in matrix=matrix.npy --in curve=curve.npy --size h=11,w=45"
    sketchsat(f"run examples/stencil/camera.rise {loops} {inputs} --out image.npy")
    assert np.array_equal(np.load("image.npy"), develop(raw, matrix, curve))
