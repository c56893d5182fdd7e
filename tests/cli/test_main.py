import os
import subprocess

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from appliance import __main__
from appliance.cli.main import build_app
from tests.support import IRISPAD, eye, write_image


def test_a_repeated_flag_accumulates_or_is_refused():
    app, refused = build_app(), set()
    for name, command in get_command(app).commands.items():
        for option in command.params:
            if option.param_type_name == "option" and not (option.multiple or option.is_flag):
                with pytest.raises(Exception, match=f"{option.opts[0]} takes one value, and was given 2"):
                    command.make_context(name, [option.opts[0], "1", f"{option.opts[0]}=2"])
                refused.add(option.opts[0])
    assert refused > {"--model", "--config", "--out"}
    assert CliRunner().invoke(app, ["run", "a", "--model", "b", "--model", "c"]).exit_code == 2


@pytest.mark.parametrize("failure", [KeyError, MemoryError, EOFError, BrokenPipeError(32, "")])
def test_no_failure_exits_with_1(monkeypatch, failure):
    def fail(_):
        raise failure

    for name in ("signal.signal", "appliance.service.process.prepare"):  # this process is pytest's
        monkeypatch.setattr(name, lambda *_: None)
    for stream in ("stdout", "stderr"):  # a broken pipe has typer replace them
        monkeypatch.setattr(f"sys.{stream}", getattr(__main__.sys, stream))
    monkeypatch.setattr("appliance.cli.commands.check.read_settings", fail)
    monkeypatch.setattr("sys.argv", ["irispad", "check", "eye.png"])
    with pytest.raises(SystemExit) as end:
        __main__.main()
    assert end.value.code == 2


@pytest.mark.slow
def test_output_that_cannot_be_written_is_an_error_and_no_verdict(tmp_path):
    command = [*IRISPAD, "check", write_image(tmp_path / "eye.png", eye().image)]
    reader, closed = os.pipe()
    os.close(reader)
    full = os.open("/dev/full", os.O_WRONLY)
    ended = [
        subprocess.run(command, stdout=each, stderr=subprocess.PIPE, text=True) for each in (closed, full)
    ]
    os.close(closed)
    os.close(full)
    assert [each.returncode for each in ended] == [2, 2]
    assert ended[1].stderr == "error: cannot write to standard output: No space left on device\n"


@pytest.mark.slow
def test_a_name_that_the_locale_cannot_spell_is_escaped(tmp_path):
    command = [*IRISPAD, "check", write_image(tmp_path / "zoë.png", eye().image)]
    ended = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert (ended.returncode, rb"zo\xeb.png  undecided" in ended.stdout) == (1, True)
