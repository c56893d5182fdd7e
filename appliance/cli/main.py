"""The `irispad` command."""

import io
import os
import signal
import sys
from collections import Counter
from importlib import import_module, metadata
from typing import Annotated, Any

import structlog
import typer
from typer.core import TyperCommand

from appliance.cli.display.output import complain, with_flags
from appliance.core.outputs import NO_ROOM
from appliance.errors import IrispadError
from appliance.service import process
from appliance.service.pipeline import ChildFailedError
from appliance.service.systemd import notify

# In the order of the help. Each is a function in the module of its own name.
_COMMANDS = (
    *("demo", "run", "check", "commission", "train", "evaluate", "score", "features", "simulate"),
    *("cameras", "capture", "worker", "watch", "record", "console", "activate", "reload", "unlock"),
    *("pair", "unpair", "install", "doctor", "report", "build-engine", "prepare-engine"),
)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """A flag that takes one value would keep the last, and drop the others without a word."""
        for option, count in Counter(self.make_parser(ctx).parse_args(args.copy())[2]).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                ctx.fail(f"{option.opts[0]} takes one value, and was given {count} times.")
        return super().parse_args(ctx, args)


def build_app(asked: str | None = None) -> typer.Typer:
    """With only the command that was `asked` for, if there is one, so that no other's libraries load."""
    app = typer.Typer(
        help="Iris presentation attack detection at camera rate. Start with `irispad demo`.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # they print local variables, which may be pixels
    )
    app.callback(invoke_without_command=True)(_before)
    for command in [asked] if asked in _COMMANDS else _COMMANDS:
        name = command.replace("-", "_")
        app.command(cls=_Command)(getattr(import_module(f"appliance.cli.commands.{name}"), name))
    return app


def _before(
    show: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if show:
        typer.echo(f"irispad {metadata.version('irispad')}")
        raise typer.Exit


def run(app: typer.Typer) -> None:
    process.prepare(service=sys.argv[1:2] in (["worker"], ["capture"]))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale may lack a letter of a name
    if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        # Unwind as for Ctrl-C, so that children and temporary files go too.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        # Whoever takes SIGTERM over gets this too. The web server would swallow an exception.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    try:
        app(prog_name="irispad")
    except ChildFailedError:
        sys.exit(2)
    except IrispadError as error:
        _fail(with_flags(error))
    except OSError as error:
        if error.errno in NO_ROOM and not error.filename:  # a file that we write is named where it fails
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again as it exits
            _fail(f"cannot write to standard output: {error.strerror}")
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        _fail("there is not enough memory")
    except SystemExit as end:
        # typer and rich end with 1 on a closed pipe, but 1 is a command's own verdict.
        sys.exit(2 if end.code == 1 and not isinstance(end.__context__, typer.Exit) else end.code)


def _fail(message: str) -> None:
    if "NOTIFY_SOCKET" in os.environ:  # a service's log is JSON to its last line
        structlog.get_logger().error("failed", detail=message)
        notify(STATUS=message)
    else:
        complain(message)
    sys.exit(2)
