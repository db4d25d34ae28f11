"""The command line's entry point: its commands, and how errors end it."""

import sys
from collections.abc import Callable

import typer
from botocore.exceptions import BotoCoreError, ClientError

from tabfresh.aws.functions import FunctionFailed
from tabfresh.models.inputs import BadInput
from tabfresh_cli import (
    applying,
    bridge_config,
    catalog,
    demo,
    doctor,
    draining,
    editing,
    publishing,
    reading,
    reports,
    runs,
    serve,
    status,
)
from tabfresh_cli.terminal import BAD_INPUT, NOT_CONFIRMED, complain

app = typer.Typer(
    help="Get new data into Tableau after an upstream load, and prove that it arrived.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, secrets among them
    rich_markup_mode="markdown",
)
COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Runs": [runs.run, runs.refresh, publishing.publish, status.status, runs.stop, runs.retry, reports.report],
    "Bridge": [draining.drain, draining.resume, bridge_config.bridge_config],
    "The site": [reading.view_data, editing.edit],
    "Setting up": [applying.apply, doctor.doctor],
    "Trying it out": [demo.demo, serve.sandbox],
}
app.command("list", rich_help_panel="The site")(reading.list_content)
for panel, commands in COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)

app.add_typer(catalog.app, name="catalog", rich_help_panel="Catalog and lineage")


def main() -> None:
    try:
        app(prog_name="tabfresh")
    except BadInput as error:
        complain(str(error))
        sys.exit(BAD_INPUT)
    except FunctionFailed as error:
        complain(str(error))
        sys.exit(NOT_CONFIRMED)
    except (BotoCoreError, ClientError) as error:
        complain(
            f"AWS: {error}\nCheck your AWS credentials and region (AWS_PROFILE, AWS_DEFAULT_REGION), or use --local."
        )
        sys.exit(NOT_CONFIRMED if isinstance(error, ClientError) else BAD_INPUT)
