"""GStreamer pipelines, through OpenCV."""

import time

import cv2

from appliance.core.arrays import Array
from appliance.core.limits import MAX_PIXELS
from appliance.errors import IrispadError
from appliance.sources.camera_faults import STALLED_AFTER, CameraFaultError
from appliance.sources.camera_settings import CameraSettings
from appliance.sources.pixels import to_one_channel, too_large
from appliance.wire.messages import Fault

_OPEN_TIMEOUT_MS = 5000


class PipelineReader:
    product = None
    bits = 10

    def __init__(self, pipeline: str, settings: CameraSettings) -> None:
        if not cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER):
            raise IrispadError("this OpenCV was built without GStreamer", "Use JetPack's, or a V4L2 device")
        if (cv2.getVersionMajor(), cv2.getVersionMinor()) < (4, 7):
            raise IrispadError(
                f"OpenCV {cv2.__version__} is too old for a pipeline", "Install JetPack's nvidia-opencv"
            )
        for key in ("format", "width", "height", "exposure", "gain", "controls"):
            if getattr(settings, key) not in (None, {}):
                raise IrispadError(
                    f"{key} under [camera] does not reach a pipeline", "Set it in the pipeline"
                )
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _OPEN_TIMEOUT_MS]
        timeouts += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, round(1000 * STALLED_AFTER)]
        self._capture = capture = cv2.VideoCapture(pipeline, cv2.CAP_GSTREAMER, timeouts)
        if not capture.isOpened():
            raise IrispadError(
                "the pipeline does not start", "Try it in gst-launch-1.0, and end it with appsink"
            )
        self.fps = max(capture.get(cv2.CAP_PROP_FPS), 0) or None
        if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
            self.close()
            raise too_large("the pipeline's picture")

    def grab(self, timeout: float) -> float | None:
        """Ignores the pipeline's timestamps, which are unreliable. Its sink drops old buffers itself."""
        end = time.monotonic() + timeout
        while True:
            asked_at = time.monotonic()
            found, self._picture = self._capture.read()  # OpenCV's own `grab` succeeds when it times out
            if found:
                return 0.0
            # A pipeline that has ended fails at once. One that is only silent takes the whole timeout.
            if time.monotonic() - asked_at < STALLED_AFTER / 2:
                raise CameraFaultError(Fault.UNPLUGGED, "the pipeline has ended", "Check the camera's cable")
            if time.monotonic() > end - STALLED_AFTER / 2:
                return None

    def retrieve(self) -> Array | None:
        return to_one_channel(self._picture)

    def close(self) -> None:
        self._capture.release()
