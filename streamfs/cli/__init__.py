"""The ``streamfs`` command. Its modules only parse, call and format, and import the library when they run."""

import logging
import os
import sys
from importlib import import_module

import click

from streamfs.cli.output import say
from streamfs.errors import InvalidOption, StreamfsError

FAILED, MISUSED, INTERRUPTED = 1, 2, 130

# Command -> module, in the order of the help.
_COMMANDS = {
    "demo": "demo",
    "create": "manage",
    "ingest": "write",
    "publish": "write",
    "consume": "consume",
    "rank": "rank",
    "explain": "inspect",
    "counts": "inspect",
    "stats": "inspect",
    "trending": "trending",
    "classify": "classify",
    "vocabularies": "vocabularies",
    "evaluate": "evaluate",
    "serve": "serve",
    "top": "top",
    "export": "backup",
    "import": "backup",
    "check": "manage",
    "compact": "manage",
    "dead-letters": "manage",
    "list": "manage",
    "drop": "manage",
    "stop": "manage",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        members = vars(import_module(f"streamfs.cli.{_COMMANDS[cmd_name]}")).values()
        command = next(one for one in members if isinstance(one, click.Command) and one.name == cmd_name)
        command.short_help = command.get_short_help_str(limit=200)  # to be wrapped, and not cut short
        return command


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="streamfs")
def streamfs() -> None:
    """Exact, live term rankings for a stream of labelled documents.

    Start with: streamfs demo
    """


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def main(arguments: list[str] | None = None) -> None:
    """Run a command. An error is one line on standard error."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads slow the start, and we multiply little.
    logger = logging.getLogger("streamfs")
    logger.handlers, logger.propagate = [_Notes()], False
    try:
        status = streamfs.main(arguments, "streamfs", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        status = 0
    except click.ClickException as error:
        say(_without_passwords(error.format_message(), arguments or sys.argv[1:]))
        status = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        status = INTERRUPTED
    except StreamfsError as error:
        say(str(error))
        status = MISUSED if isinstance(error, InvalidOption) else FAILED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = FAILED
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        status = FAILED
    sys.exit(status or 0)


def _without_passwords(message: str, arguments: list[str]) -> str:
    """A usage error may quote an argument, which may be a URL in the wrong place."""
    for argument in arguments:
        if "://" in argument:
            message = message.replace(argument.partition("://")[2], "...")
    return " ".join(message.split())
