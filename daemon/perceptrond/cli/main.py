"""The `perceptrond` command: finds the subcommand, sets up its logs, and turns a failure into a message."""

import errno
import functools
import importlib
import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

import click

from perceptrond import logs
from perceptrond.cli import config
from perceptrond.cli.exhaustion import shortage
from perceptrond.cli.help import Command
from perceptrond.cli.types import EXISTING_FILE, choice
from perceptrond.errors import Failure

COMMANDS = ("run", "replay", "demo", "send", "inspect", "restore", "undo", "plan", "fit")
_DAEMONS = ("run", "demo")
_FAILURE_AS_JSON = "perceptrond.failure_as_json"
_READING = "perceptrond.reading"

log = logging.getLogger(__name__)


def _common_settings() -> list[click.Parameter]:
    return [
        config.Setting(
            ["--config"],
            type=EXISTING_FILE,
            is_eager=True,
            expose_value=False,
            callback=config.load_file,
            help="A TOML file of settings. Flags and PERCEPTROND_NAME variables come before it.",
        ),
        config.Setting(
            ["--log-format"],
            type=choice("auto", "text", "json"),
            default="auto",
            help="By default, text on a terminal and JSON elsewhere.",
        ),
        config.Setting(
            ["--log-level"],
            type=choice("debug", "info", "warning", "error"),
            default="info",
            show_default=True,
            help="The least that is logged.",
        ),
    ]


def _with_logs(name: str, callback: Callable[..., Any]) -> Callable[..., Any]:
    def start(log_format: str, log_level: str, **values: Any) -> Any:
        ctx = click.get_current_context()
        logs.configure(log_format, log_level)
        # A collector reads a daemon's last words. A person reads any other command's, even from a pipe.
        collected = log_format == "auto" and name in _DAEMONS and not sys.stderr.isatty()
        ctx.meta[_FAILURE_AS_JSON] = log_format == "json" or collected
        ctx.meta[_READING] = values.get("file")
        if name in _DAEMONS:
            threading.excepthook = functools.partial(_end_on_shortage, ctx)
        for variable in config.check_environment(ctx):
            log.warning("%s is not a setting, and is ignored", variable)
        return callback(**values)

    return start


@functools.cache
def _load(name: str) -> click.Command:
    own: click.Command = importlib.import_module(f"perceptrond.cli.{name}").command
    assert own.callback is not None
    params = [*own.params, *_common_settings()]
    return Command(name, callback=_with_logs(name, own.callback), params=params, help=own.help)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)
        except Failure as failure:
            _fail(ctx, str(failure), failure.exit_code)
        except Exception as error:
            if message := shortage(error, ctx.meta.get(_READING)):
                _fail(ctx, message, Failure.exit_code)
            # On a broken pipe click ends quietly, as a reader like `head` expects.
            if not isinstance(error, OSError) or error.errno == errno.EPIPE:
                raise
            _fail(ctx, f"{error.filename}: {error.strerror}." if error.filename else str(error), 1)


def _end_on_shortage(ctx: click.Context, hook: threading.ExceptHookArgs) -> None:
    """A library's thread that dies of one would leave the process waiting for it."""
    if message := shortage(hook.exc_value, ctx.meta.get(_READING)):
        _say(ctx, message)
        os._exit(Failure.exit_code)
    threading.__excepthook__(hook)


def _fail(ctx: click.Context, message: str, exit_code: int) -> None:
    _say(ctx, message)
    ctx.exit(exit_code)


def _say(ctx: click.Context, message: str) -> None:
    if ctx.meta.get(_FAILURE_AS_JSON):
        log.error("%s", message)
    else:
        click.echo("Error: " + "\n  ".join(map(logs.escaped, message.split("\n"))), err=True)


@click.group(
    "perceptrond",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="perceptrond", message="%(package)s %(version)s")
def cli() -> None:
    """An online classifier for Kafka that proves, live, how well it is doing.

    To see it work, run `perceptrond demo`. To try your own data, run `perceptrond replay FILE`.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A letter that the locale lacks is no failure.
    # Only `fit` has work for BLAS's threads. They take memory, and one that cannot start raises SIGINT.
    if sys.argv[1:2] != ["fit"]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    cli(prog_name="perceptrond")
