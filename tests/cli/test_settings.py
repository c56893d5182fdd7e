import pytest

from appliance.cli.settings import read_settings
from appliance.errors import IrispadError


def test_a_file_from_notepad_reads_and_its_model_is_beside_it(tmp_path):
    path = tmp_path / "irispad.toml"
    path.write_text(
        'model = "door"\n[runtime]\nthreads = 1\n[camera]\nfps = 30\n', encoding="utf-8-sig", newline="\r\n"
    )
    settings = read_settings(path)
    assert (settings.model, settings.runtime.threads, settings.camera.fps) == (str(tmp_path / "door"), 1, 30)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[worker]\nthread = 1", "unknown field `thread`"),
        (b"threshold = 0.9", "unknown field `threshold`"),
        (b"[worker]\nmax_age_ms = inf", "max_age_ms"),
        (b"model = door", "line 1"),
        ('model = "door"'.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(tmp_path, content, cause):
    (tmp_path / "irispad.toml").write_bytes(content)
    with pytest.raises(IrispadError, match=cause):
        read_settings(tmp_path / "irispad.toml")


def test_the_home_of_an_unknown_user_is_a_folder_like_any_other(tmp_path):
    (tmp_path / "irispad.toml").write_text('model = "~no-such-user/door"')
    assert read_settings(tmp_path / "irispad.toml").model == str(tmp_path / "~no-such-user/door")
