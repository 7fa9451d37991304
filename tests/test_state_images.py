"""Damaged and oversized image files give an error, and nothing is printed."""

import struct

import numpy as np
import pytest
from cases.image_files import BMPS, JPEG, MOVIE, PNGS, PROGRESSIVE, gif, gif_frame
from oracle import INVALID_ARGUMENT, Model, raw, rng

from tools import abi


@pytest.fixture(scope="module")
def decode(runnel):
    model = Model(lambda x: raw.DecodeImage(contents=x), [JPEG])
    session, (feed,) = abi.Session(runnel, model.bytes), model.feeds
    return lambda contents: session.run(model.fetches, {feed: np.array(contents, object)})[0]


FILES = {"jpeg": JPEG, "progressive": PROGRESSIVE, "png": PNGS[4], "gif": MOVIE, "bmp": BMPS[1]}


@pytest.mark.parametrize("name", FILES)
def test_damaged_files_fail_cleanly(decode, capfd, name):
    whole, random = FILES[name].item(), rng(name)
    codes = set()
    for at in random.integers(0, len(whole), 200):
        changed = whole[:at] + bytes([whole[at] ^ 1 << random.integers(4)]) + whole[at + 1 :]
        for contents in (whole[:at], changed):
            try:
                decode(contents)
            except abi.StatusError as error:
                codes.add(error.code)
    assert codes == {INVALID_ARGUMENT}
    assert capfd.readouterr() == ("", "")


def resized(contents, at, layout, side):
    size = struct.pack(layout, side, side)
    return contents[:at] + size + contents[at + len(size) :]


HUGE = {
    "jpeg": resized(JPEG.item(), JPEG.item().index(b"\xff\xc0") + 5, ">HH", 60_000),
    "gif": gif(*[resized(gif_frame(np.zeros((1, 1))), 5, "<HH", 10_000)] * 6),
    "bmp": resized(BMPS[0].item(), 18, "<ii", 2**31 - 1),
}


@pytest.mark.parametrize("name", HUGE)
def test_huge_images_are_refused(decode, name):
    with pytest.raises(abi.StatusError, match="must have 1 to 536870912 pixels"):
        decode(HUGE[name])
