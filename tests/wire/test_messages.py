import contextlib

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from appliance.errors import IrispadError
from appliance.wire.frame import Frame
from appliance.wire.messages import CheckRequest, decode, encode
from tests.support import frame

frames = st.builds(
    Frame.of,
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=2)),
    source=st.text(min_size=1),
    run=st.text(min_size=1),
    sequence=st.integers(0, 2**53),
    live=st.booleans(),
    stream_time=st.floats(0, 1e9),
    sent_at=st.floats(0, 1e9),
)
anything = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)
GOOD = {
    "source": "left", "run": "a", "sequence": 0, "live": True, "stream_time": 0.0, "sent_at": 0.0,
    "width": 3, "height": 2, "pixels": b"abcdef",
}  # fmt: skip


def assert_refused_or_sound(data):
    with contextlib.suppress(IrispadError):
        frame = decode(data, Frame)
        assert frame.image.shape == (frame.height, frame.width)
        assert np.isfinite([frame.sent_at, frame.stream_time]).all()
        assert decode(encode(frame), Frame) == frame


@given(frames)
def test_a_frame_survives_the_wire(frame):
    assert decode(encode(frame), Frame) == frame


@settings(max_examples=300)
@given(frames, st.data())
def test_damaged_bytes_are_refused_or_sound(frame, data):
    damaged = bytearray(encode(frame))
    damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    assert_refused_or_sound(bytes(damaged))
    with pytest.raises(IrispadError):
        decode(encode(frame)[: data.draw(st.integers(0, len(damaged) - 1))], Frame)


@settings(max_examples=300)
@given(st.sampled_from(list(GOOD)), anything)
def test_any_value_in_any_field_is_refused_or_sound(key, value):
    assert_refused_or_sound(msgspec.msgpack.encode((1, GOOD | {key: value})))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ((2, GOOD), "version 2"),
        ((1, GOOD | {"pixels": b"abc"}), "3 bytes of pixels"),
        ((1, GOOD | {"width": -3, "height": -2}), "outside"),
        ((1, GOOD | {"width": 4097, "height": 4096}), "4096x4096"),
        ((1, GOOD | {"sent_at": float("nan")}), "sent_at"),
        ((1, {}), "missing"),
        (GOOD, "array"),
    ],
)
def test_a_refusal_names_the_cause(message, cause):
    with pytest.raises(IrispadError, match=cause):
        decode(msgspec.msgpack.encode(message), Frame)


def test_deep_nesting_is_refused():
    with pytest.raises(IrispadError):
        decode(b"\x92\x01" + b"\x91" * 100_000 + b"\x00", CheckRequest)


def test_a_frame_does_not_print_its_pixels():
    assert "abcdef" not in repr(Frame(**GOOD))


def test_a_strided_image_keeps_its_order():
    image = np.arange(12, dtype=np.uint8).reshape(3, 4).T
    assert (CheckRequest.of(image, id=0, sent_at=0, deadline=1).image == image).all()


def test_decoding_a_frame_copies_no_pixels():
    data = encode(frame(np.zeros((64, 64), np.uint8)))
    image = decode(data, Frame).image
    assert np.shares_memory(image, np.frombuffer(data, np.uint8))
    assert not image.flags.writeable
