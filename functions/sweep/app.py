"""Sweep: the safety net, run each minute and whenever an execution ends badly."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from tabfresh.running import sweeping
from tabfresh.running.invocation import Event, entry_point, timeout_at
from tabfresh.running.stack import Stack


@entry_point
def handler(stack: Stack, event: Event, context: LambdaContext) -> None:
    if event["source"] == "aws.states":
        sweeping.report_if_dead(stack, event["detail"]["name"])
    else:
        sweeping.sweep(stack, timeout_at(context))
