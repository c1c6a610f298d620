"""The `streamarm` command. Commands import what they need lazily, so that `--help` answers at once."""

import atexit
import gc
import sys

import click

from streamarm.cli.compare import compare
from streamarm.cli.dead_letters import dead_letters
from streamarm.cli.demo import demo
from streamarm.cli.evaluate import evaluate
from streamarm.cli.events import erase, export
from streamarm.cli.mine import generate, mine
from streamarm.cli.query import recommend, rules, status, watch
from streamarm.cli.reread import reread
from streamarm.cli.run import run
from streamarm.cli.send import check, send
from streamarm.cli.sequences import sequences
from streamarm.cli.store import backup, repair, restore
from streamarm.errors import StreamarmError
from streamarm.tabulating import printable

INTERRUPTED = 130


@click.group(
    commands=[
        demo,
        run,
        send,
        check,
        rules,
        recommend,
        watch,
        status,
        dead_letters,
        reread,
        mine,
        sequences,
        compare,
        evaluate,
        generate,
        export,
        erase,
        backup,
        restore,
        repair,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
)
@click.version_option(package_name="streamarm")
def streamarm() -> None:
    """Exact, live association rules from point-of-sale feeds."""


def main(arguments: list[str] | None = None) -> None:
    # Importing the compiler and decoding events make millions of objects, and next to no cycles.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(streamarm.main(arguments, prog_name="streamarm", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        click.echo(f"streamarm: {error.format_message()}", err=True)
        sys.exit(error.exit_code)
    except StreamarmError as error:
        sys.exit(printable(f"streamarm: {error}"))
    except MemoryError:
        sys.exit(
            "streamarm: out of memory; raise the thresholds or shorten the window, or mine with --algorithm partition"
        )
    except click.Abort:
        sys.exit(INTERRUPTED)
