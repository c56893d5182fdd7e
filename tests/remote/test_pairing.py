import socket

import pytest

from appliance.cli.settings import read_settings
from appliance.client import Client
from appliance.errors import IrispadError
from appliance.service.network import listening_on
from appliance.service.pairings import Pairings
from appliance.wire.network import Address, KeyFile
from tests.remote.support import changed, pair

ADDRESS = "127.0.0.1:5577"


def test_the_key_file_and_the_workers_key_are_closed_to_others(tmp_path, state):
    first, second = pair("gate", ADDRESS, tmp_path), pair("Tür 2", ADDRESS, tmp_path)
    assert (first.stat().st_mode & 0o777, (state / "stages").stat().st_mode & 0o777) == (0o600, 0o700)
    assert KeyFile.read(first).worker_key == KeyFile.read(second).worker_key
    assert [stage.name for stage in Pairings.find().stages()] == ["Tür 2", "gate"]
    secret = KeyFile.read(first).secret_key
    assert not any(secret in each.read_text() for each in (state / "stages").iterdir())
    assert secret not in repr(KeyFile.read(first))


def test_the_services_group_can_read_a_key_that_a_member_made(tmp_path, state):
    state.chmod(0o2770)
    pair("gate", ADDRESS, tmp_path)
    modes = [(state / name).stat().st_mode & 0o7777 for name in ("stages", "stages/worker.key")]
    assert modes == [0o2770, 0o640]


def test_a_name_has_one_key(tmp_path, cli):
    pair("gate", ADDRESS, tmp_path)
    old = Pairings.find().stages()
    with pytest.raises(IrispadError, match="paired already"):
        pair("gate", ADDRESS, tmp_path / "elsewhere")
    pair("gate", ADDRESS, tmp_path, "--force")
    assert (len(new := Pairings.find().stages()), new == old) == (1, False)
    with pytest.raises(IrispadError, match="These are: gate"):
        cli("unpair", "gaet")
    cli("unpair", "gate")
    assert Pairings.find().stages() == []


@pytest.mark.parametrize(
    ("name", "address", "cause"),
    [
        *((name, ADDRESS, "cannot be called") for name in ("", "../up", "a/b", "x" * 41, "two\nlines")),
        *(
            ("gate", address, "not HOST:PORT")
            for address in ("door", "door:0", "door:70000", "::1:5", "tcp://a:5", "-x:5", "a*:5")
        ),
        *(("gate", address, "cannot connect") for address in ("0.0.0.0:5577", "*:5577", "[::]:5577")),
    ],
)
def test_a_bad_name_or_address_pairs_nothing(cli, tmp_path, state, name, address, cause):
    with pytest.raises(IrispadError, match=cause):
        cli("pair", name, "--address", address, "--out", tmp_path / "key")
    assert not [*tmp_path.iterdir(), *state.iterdir()]


def test_a_key_file_may_pass_through_an_editor_but_must_be_whole(tmp_path):
    path = pair("gate", "[::1]:5577", tmp_path)
    key, text = KeyFile.read(path), path.read_text()
    path.write_bytes(f"# mine\n{text}\n".replace("\n", " \r\n").encode("utf-8-sig"))
    assert (KeyFile.read(path), Address.parse(key.address)) == (key, ("::1", 5577))
    for damaged in (text[:-3].encode(), b"", text.encode("utf-16")):
        path.write_bytes(damaged)
        with pytest.raises(IrispadError, match="not a whole key file"):
            Client(key=path)
    with pytest.raises(IrispadError, match="cannot read the key file"):
        Client(key=tmp_path / "absent")


@pytest.mark.parametrize(
    ("name", "value"),
    [("worker_key", "#"), ("public_key", "#"), ("secret_key", "#"), ("public_key", "0"), ("secret_key", "0")],
)
def test_a_changed_key_is_not_taken_for_a_failed_network(tmp_path, name, value):
    with pytest.raises(IrispadError, match="not a whole key file"):
        Client(key=changed(pair("gate", ADDRESS, tmp_path), "changed", **{name: 40 * value}))


def test_a_bad_address_in_the_settings_is_refused(tmp_path):
    (tmp_path / "settings.toml").write_text('[worker]\nlisten = "5577"')
    with pytest.raises(IrispadError, match="not HOST:PORT"):
        read_settings(tmp_path / "settings.toml")


def test_a_port_in_use_is_an_error_that_says_so():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = Address(*taken.getsockname())
        with pytest.raises(IrispadError, match="already in use"), listening_on(address, Pairings.find()):
            pass
