"""Videos in any container and codec."""

from fractions import Fraction

import av
import numpy as np


def encode(path, images, codec="ffv1", pixels="gray", milliseconds=None, sound=0, **options):
    with av.open(str(path), "w", options=options) as container:
        video = container.add_stream(codec, 25, width=images[0].shape[1], height=images[0].shape[0])
        encoder = video.codec_context
        encoder.pix_fmt, encoder.time_base = pixels, Fraction(1, 1000 if milliseconds else 25)
        if codec == "libx265":
            encoder.options = {"preset": "ultrafast", "x265-params": "log-level=none:pools=none:keyint=18"}
        encoder.gop_size, encoder.bit_rate = 10, 2_000_000
        audio = sound and container.add_stream("aac", 8000, layout="mono")
        for number, image in enumerate(images):
            deep = "gray16le" if image.ndim == 2 else "rgb48le"
            frame = av.VideoFrame.from_ndarray(image, "gray" if image.dtype == np.uint8 else deep)
            frame.pts = milliseconds[number] if milliseconds else number
            container.mux(video.encode(frame))
        container.mux(video.encode())
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*audio.encode(silence), *audio.encode()])
    return path
