"""A real console, a camera for it, and an installer with a phone."""

import http.client
import itertools
import json
import os
import re
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
import zmq

from appliance.service.process import in_background
from appliance.simulation.living import living
from appliance.wire.messages import encode
from appliance.wire.sockets import new_socket
from tests.support import eye, frame, running

PATIENCE = 150  # seconds; reached only where a test fails
PHONE, LAPTOP = {"width": 390, "height": 720}, {"width": 1440, "height": 900}
SMALL_LAPTOP, PHONE_ON_ITS_SIDE = {"width": 1093, "height": 530}, {"width": 720, "height": 390}
MARKUP = '<img src=x onerror="document.title=1">'

_LAYOUT_FAULTS = """() => {
  const box = (each) => each.getBoundingClientRect();
  const all = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
  const name = (each) => each.id || each.className || each.textContent;
  const [[header], [dock]] = [all("header").map(box), all("#dock").map(box)];
  const isSmall = (each) => Math.min(box(each).width, box(each).height) < 44;
  const outside = (from, to) => (each) => box(each).top < from || box(each).bottom > to;
  return {
    small: all("button, label, input:not([type])").filter(isSmall).map(name),
    unseen: [
      ...all(".screen, .guidance, .verdict").filter(outside(header.bottom, dock?.top ?? innerHeight)),
      ...all("#dock button, #notice, #alarms p").filter(outside(0, innerHeight)),
    ].map(name),
    tiny: all("body *").filter((each) => parseFloat(getComputedStyle(each).fontSize) < 12).map(name),
    wide: document.documentElement.scrollWidth > innerWidth,
    focus_destroys: document.activeElement.matches("[data-destructive], .danger"),
  };
}"""


class Console:
    def __init__(self, process):
        self.process, self.url = process, process.stdout.readline().strip()
        self.port, self.root = urlsplit(self.url).port, urlsplit(self.url).path
        self.hurry()

    def hurry(self):
        """It and its children give way to everything else, which on a busy machine would be for ever."""
        process = psutil.Process(self.process.pid)
        for each in (process, *process.children()):
            with suppress(psutil.Error, OSError):  # it takes privileges
                for thread in each.threads():
                    os.setpriority(os.PRIO_PROCESS, thread.id, os.nice(0))

    def request(self, path, body=None, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()

    def act(self, action, **fields):
        assert self.request(self.root + "action", json.dumps({"action": action, **fields}))[0] == 204

    def until(self, holds):
        deadline = time.monotonic() + PATIENCE
        while not holds(state := json.loads(self.request(self.root + "state")[1])):
            assert time.monotonic() < deadline, state["commissioning"]
            time.sleep(0.1)
        return state

    def task(self, holds=bool):
        return self.until(lambda state: holds(state["commissioning"]))["commissioning"]

    def reach(self, step):
        self.task(lambda task: task["step"] in (step, "fitting", "switching"))
        self.hurry()
        return self.task(lambda task: task["step"] == step)

    def enough(self):
        self.task(lambda task: task["step"] == "recording" and task["recordings"][-1]["is_enough"])

    def record(self, camera="left", **fields):
        self.act("record", cameras=[camera], **fields)
        self.enough()
        self.act("stop")

    def record_a_living(self, number, door, **fields):
        """Until the worker has seen life, and a little longer."""
        door.show(np.full_like(door.image, 60))
        self.act("record", cameras=["left"], **fields)
        pulses = itertools.cycle([False] * 4 + [True] * 18 + [False] * 23)
        door.film = living(
            eye(number), door.image, np.random.default_rng(number), fps=15, light=pulses.__next__
        )
        shown = self.task(lambda task: not task["recordings"][-1]["lacks_life"])["recordings"][-1]["usable"]
        self.task(lambda task: task["step"] == "record" or task["recordings"][-1]["usable"] > shown + 10)
        self.act("stop")

    def end(self):
        """Returns what it told the terminal."""
        self.process.terminate()
        return self.process.communicate(timeout=PATIENCE)[1]


@contextmanager
def console(*command, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with running(*command or ["console"], "--port", 0, **pipes | options) as process:
        yield (served := Console(process))
        assert "Traceback" not in served.end()


class Camera:
    """Sends its `fault`, or else its `film` or its `image`, 15 times a second."""

    def __init__(self, image):
        self.image, self.film, self.fault, self.sent = image, None, None, 0

    def show(self, image):
        self.image, self.film, before = image, None, self.sent
        while self.sent < before + 2:
            time.sleep(0.02)


@contextmanager
def camera(run_dir, image=None, **fields):
    def send(stop):
        with new_socket(zmq.PUB, 4) as socket:
            socket.connect(run_dir.address("frames"))
            while not stop.asked:
                shown = next(film) if (film := it.film) else it.image
                socket.send(encode(it.fault or frame(shown, it.sent, stream_time=it.sent / 15, **fields)))
                it.sent += 1
                stop.wait(1 / 15)

    it = Camera(eye().image if image is None else image)
    with in_background(send):
        yield it


def recordings_in(folder):
    return sorted(folder.rglob("*.mcap"))


def look(page, name):
    """Holds the page to what every state must keep. IRISPAD_SCREENSHOTS names a folder for its pictures."""
    page.evaluate("scrollTo(0, 0)")
    faults, text = page.evaluate(_LAYOUT_FAULTS), page.inner_text("body")
    if folder := os.environ.get("IRISPAD_SCREENSHOTS"):
        for kind, size in (
            ("laptop", LAPTOP),
            ("small", SMALL_LAPTOP),
            ("side", PHONE_ON_ITS_SIDE),
            ("phone", PHONE),
        ):
            page.set_viewport_size(size)
            page.screenshot(path=Path(folder, f"{name}-{kind}.png"))
    assert faults == {"small": [], "unseen": [], "tiny": [], "wide": False, "focus_destroys": False}
    assert not re.findall(
        r"\b[a-z]+_[a-z]+\b|superseded|--\w+|undefined|\bnull\b|NaN", re.sub(r"/\S+", "", text)
    )


def answer(page, text):
    page.locator("#answers").get_by_text(text, exact=True).click()
