"""What the worker and a stage on another machine agree on: addresses, the key file, and parts."""

import re
import struct
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import zmq
from msgspec import Meta, Struct
from msgspec.structs import asdict
from zmq.utils import z85

from appliance.errors import IrispadError

# The most bytes in one part of a request. It is small, since ZeroMQ buffers a part even without a key.
PART = 2**16

_MAX_KEY_FILE = 4096  # bytes
_ADDRESS = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([A-Za-z0-9][A-Za-z0-9._-]{0,252}|\*)):([0-9]{1,5})")

_Key = Annotated[str, Meta(pattern=r"^[0-9A-Za-z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}$")]  # in ZeroMQ's Z85


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        if not (match := _ADDRESS.fullmatch(text)) or not 0 < int(match[3]) < 2**16:
            raise IrispadError(
                f"the address {text!r:.80} is not HOST:PORT",
                "Write it as 192.168.1.20:5577, door.local:5577 or [fd00::20]:5577",
            )
        return cls("0.0.0.0" if match[2] == "*" else match[1] or match[2], int(match[3]))

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.host

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if self.is_ipv6 else f"{self.host}:{self.port}"


class KeyFile(Struct, frozen=True):
    """Lines of `name = value`, which any language can read without a library."""

    stage: str
    address: str
    worker_key: _Key
    public_key: _Key
    secret_key: _Key

    def __post_init__(self) -> None:
        """A damaged key would otherwise look like a failed network."""
        try:
            z85.decode(self.worker_key.encode())
            if zmq.curve_public(self.secret_key.encode()) != self.public_key.encode():
                raise ValueError("the keys are not a pair")
        except (struct.error, zmq.ZMQError) as error:
            raise ValueError("a key is not in Z85") from error

    def __repr__(self) -> str:
        return f"<KeyFile of {self.stage!r}>"

    @classmethod
    def read(cls, path: Path | str) -> "KeyFile":
        try:
            with Path(path).open(encoding="utf-8-sig") as file:
                lines = [line.partition("=") for line in file.read(_MAX_KEY_FILE).splitlines()]
            return msgspec.convert({name.strip(): value.strip() for name, _, value in lines}, cls)
        except OSError as error:
            raise IrispadError(f"cannot read the key file {path}: {error.strerror}") from error
        except (UnicodeDecodeError, msgspec.ValidationError):
            raise IrispadError(  # without the cause, which may quote the secret key
                f"{path} is not a whole key file in UTF-8", "Copy the file that `irispad pair` wrote"
            ) from None

    def text(self) -> str:
        return "".join(f"{name} = {value}\n" for name, value in asdict(self).items())


def parts_of(data: bytes) -> list[memoryview]:
    return [memoryview(data)[start : start + PART] for start in range(0, len(data), PART)]
