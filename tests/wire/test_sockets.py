import pytest

from appliance.errors import IrispadError
from appliance.wire.sockets import RunDir


def test_a_new_folder_is_private(run_dir):
    assert RunDir.find(run_dir.path / "new").path.stat().st_mode & 0o777 == 0o700


def test_a_folder_that_others_can_enter_is_refused(run_dir):
    run_dir.path.chmod(0o755)
    with pytest.raises(IrispadError, match="open to other users"):
        RunDir.find()


def test_a_path_too_long_for_a_socket_is_refused(run_dir):
    with pytest.raises(IrispadError, match="too long"):
        RunDir.find(run_dir.path / ("x" * 100))


def test_an_outsider_is_told_which_group_to_join(run_dir, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # root may enter anything
    with pytest.raises(IrispadError, match=f"Join the group {run_dir.path.group()} with"):
        RunDir.find()
