"""A worker that listens on loopback, a relay that misbehaves, and stages as processes."""

import os
import selectors
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

import zmq
from msgspec.structs import asdict

from appliance.cli.main import build_app
from appliance.wire.network import KeyFile
from tests.service.rig import PATIENCE, repeating

PYTHON_STAGE = [sys.executable, Path(__file__).with_name("stage.py")]


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def pair(name, address, folder, *flags):
    path = folder / f"{name}.key"
    build_app("pair")(["pair", name, "--address", address, "--out", str(path), *flags], standalone_mode=False)
    return path


def changed(key, name, **fields):
    values = asdict(KeyFile.read(key)) | fields
    (path := key.with_name(name)).write_text("".join(f"{each} = {values[each]}\n" for each in values))
    return path


def dealer(key):
    """From the documented format alone."""
    values = dict(line.split(" = ") for line in key.read_text().splitlines())
    end = zmq.Context.instance().socket(zmq.DEALER)
    end.linger, end.rcvtimeo = 0, 1000 * PATIENCE
    end.curve_serverkey = values["worker_key"].encode()
    end.curve_publickey, end.curve_secretkey = values["public_key"].encode(), values["secret_key"].encode()
    end.connect(f"tcp://{values['address']}")
    return end


def plain_connection(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), PATIENCE)


def until(holds):
    deadline = time.monotonic() + PATIENCE
    while not (found := holds()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


class Relay:
    """Its `mode` is to `pass`, `hold`, `drop` or `cut`. It keeps what it has `seen`, in either direction."""

    def __init__(self, target):
        self._target, self.mode, self.seen = target, "pass", ([], [])
        self._server, self._selector = socket.create_server(("127.0.0.1", 0)), selectors.DefaultSelector()
        self._selector.register(self._server, selectors.EVENT_READ)
        self.address = f"127.0.0.1:{self._server.getsockname()[1]}"
        self._running = repeating(self._step)

    def __enter__(self):
        self._running.__enter__()
        return self

    def __exit__(self, *_):
        self._running.__exit__(None, None, None)
        self._close(self._ends)
        self._server.close()
        self._selector.close()

    @contextmanager
    def in_mode(self, mode):
        self.mode = mode
        try:
            yield
        finally:
            self.mode = "pass"

    @property
    def _ends(self):
        return [key.fileobj for key in self._selector.get_map().values() if key.data]

    def _close(self, ends):
        for end in ends:
            self._selector.unregister(end)
            end.close()

    def _step(self, _):
        ready = self._selector.select(0.01)
        if self.mode == "hold":
            time.sleep(0.01)
            return
        for key, _ in ready:
            if key.data is None:
                ends = self._server.accept()[0], plain_connection(self._target)
                for direction, end in enumerate(ends):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._selector.register(end, selectors.EVENT_READ, (ends[1 - direction], direction))
            elif key.fileobj.fileno() >= 0:
                self._forward(key.fileobj, *key.data)
        if self.mode == "cut":
            self._close(self._ends)

    def _forward(self, end, other, direction):
        with suppress(OSError):
            if data := end.recv(2**20):
                self.seen[direction].append(data)
                if self.mode == "pass":
                    other.sendall(data)
                return
        self._close([end, other])


class Stage:
    """The lines of a stage's process, each as its fields and the time `at` which it came."""

    def __init__(self, process):
        self.process, self._lines = process, SimpleQueue()
        self.reader = Thread(target=self._read)
        self.reader.start()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(dict(field.split("=") for field in line.split()) | {"at": time.monotonic()})

    def next(self, timeout=PATIENCE):
        with suppress(Empty):
            return self._lines.get(timeout=timeout)
        assert timeout < PATIENCE, "the stage is silent"
        return None

    def rest(self, timeout=0.5):
        return list(iter(lambda: self.next(timeout), None))


@contextmanager
def stage(*command):
    """It takes the flags of tools/c_client/example.c."""
    with ExitStack() as stack:
        pipe = subprocess.PIPE
        process = subprocess.Popen(list(map(str, command)), stdout=pipe, stderr=pipe, text=True)
        made = Stage(stack.enter_context(process))
        stack.callback(made.reader.join)
        stack.callback(process.kill)
        yield made


@contextmanager
def two_hosts():
    """Two network namespaces, 10.0.0.1 and 10.0.0.2, as the prefixes that run a command in each."""
    names = [f"irispad-test-{os.getpid()}-{host}" for host in ("door", "stage")]

    def ip(line):
        subprocess.run(["ip", *line.split()], check=True, capture_output=True)

    with ExitStack() as stack:
        for name in names:
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
        ip(f"link add wire netns {names[0]} type veth peer name wire netns {names[1]}")
        for number, name in enumerate(names, 1):
            ip(f"-netns {name} address add 10.0.0.{number}/24 dev wire")
            ip(f"-netns {name} link set wire up")
        yield [["ip", "netns", "exec", name] for name in names]
