"""Installs the systemd units, the service's user and folders, and example settings."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import appliance
from appliance.core.places import SYSTEM_SETTINGS, SYSTEM_STATE, shipped
from appliance.deployment.lamp_access import DROP_IN, RULE, lamp_files
from appliance.errors import IrispadError
from appliance.model.model import Model
from appliance.model.store import Store
from appliance.service.health import unfitted
from appliance.service.lamps import LightSettings

_COMMAND = Path("/usr/local/bin/irispad")  # where the units look for it
_NETWORK = "/etc/systemd/system/irispad-worker.service.d/network.conf"
_HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # from the units, by their hardening


def install(
    root: Path, model: Model | None, lamps: Mapping[str, LightSettings], listens: bool
) -> Iterator[str]:
    """Yields a line for each thing done. Under any `root` but /, it only writes the files.

    There, `model` becomes the active one. `lamps` are by the name of their camera. Only a worker that
    `listens` is given the network.
    """
    command, real = Path(sys.executable).with_name("irispad"), root.resolve() == Path("/")
    if model and real:
        raise IrispadError(
            "a model can only be installed into an image", "Install, then run `irispad activate`"
        )
    if model and (why := unfitted(model, [])):
        raise IrispadError(why, "Commission it first")
    if model and model.fitted_on and model.fitted_on.objection:
        raise IrispadError(f"model {model.id} is {model.fitted_on.objection}", "Commission again")
    if real:
        _check_installable(command)

    def under_root(path: Path | str) -> Path:
        target = root / Path(path).relative_to("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    source, for_lamps = shipped("systemd"), lamp_files(lamps)
    units = {f"/etc/systemd/system/{unit.name}": unit for unit in sorted(source.glob("irispad*"))}
    ours = {
        "/etc/sysusers.d/irispad.conf": source / "sysusers.conf",
        "/etc/tmpfiles.d/irispad.conf": source / "tmpfiles.conf",
        "/usr/local/share/irispad/gstreamer.conf": source / "gstreamer.conf",
    }
    if listens:
        ours[_NETWORK] = source / "network.conf"
    elif (network := root / _NETWORK.lstrip("/")).exists():
        network.unlink()
        yield f"removed {network}"
    on_jetson = any((top / "etc/nv_tegra_release").exists() for top in (root, Path("/")))
    example = "jetson.toml" if on_jetson else "example.toml"
    theirs = {
        str(SYSTEM_SETTINGS): source / example,
        str(SYSTEM_SETTINGS.with_name("cameras") / "door.toml"): source / "camera.toml",
    }
    os.umask(0o022)
    for path, original in (units | ours | theirs).items():
        if (target := under_root(path)).exists() and path in theirs:
            yield f"kept  {target}"
        else:
            yield f"wrote {shutil.copyfile(original, target)}"
    for pattern in (DROP_IN, RULE):  # a lamp that has left the settings is no longer allowed
        for old in root.glob(pattern.format("*").lstrip("/")):
            old.unlink()
    for path, text in for_lamps.items():
        (target := under_root(path)).write_text(text)
        yield f"wrote {target}"
    if (link := under_root(_COMMAND)) != command:
        link.unlink(missing_ok=True)
        link.symlink_to(command)
        yield f"linked {link} to {command}"
    if model:
        store = Store(under_root(SYSTEM_STATE))
        with store.locked(), store.moving(place := store.add(model), None):
            yield f"wrote {place}"
        yield f"linked {store.path / 'current'} to it"
    if real:
        _run("systemd-sysusers", "irispad.conf")
        _run("systemd-tmpfiles", "--create", "irispad.conf")
        _run("runuser", "--user", "irispad", "--", str(_COMMAND), "--version")
        _run("systemctl", "daemon-reload")
        if lamps:
            _run("udevadm", "control", "--reload")
            _run("udevadm", "trigger", "--action=add", "--subsystem-match=leds", "--subsystem-match=tty")
        yield "made the user irispad and its folders"


def _check_installable(command: Path) -> None:
    if os.geteuid():
        raise IrispadError("installing needs root", f"Run `sudo {command} install`")
    if not Path("/run/systemd/system").exists():
        raise IrispadError(
            "systemd does not run this machine", "Start `irispad worker` and `capture` yourself"
        )
    for path in (command, Path(sys.executable).resolve(), Path(appliance.__file__).resolve()):
        if hidden := next((folder for folder in _HIDDEN if path.is_relative_to(folder)), None):
            raise IrispadError(
                f"{path} is under {hidden}, which the service may not see",
                "Install irispad under /opt, as docs/deployment.md says",
            )


def _run(*command: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True, cwd="/")
    if result.returncode:
        raise IrispadError(f"`{' '.join(command)}` failed: {result.stderr.strip()[-300:]}")
