import re
import shlex
import subprocess

from tests.support import IRISPAD, ROOT


def test_the_commands_that_need_no_camera_work(tmp_path):
    block = re.search(r"Without a camera:\s+```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    for line in block.splitlines():
        command = line.replace("irispad", shlex.join(IRISPAD), 1)
        result = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == ("attack/" in line), result.stderr
    assert "bona_fide" in result.stdout
    assert list((tmp_path / "overlays").iterdir())
