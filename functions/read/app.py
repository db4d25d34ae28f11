"""Read: serve `tabfresh list` and `tabfresh view-data`, with the session that the runs use."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from tabfresh.running import answering
from tabfresh.running.invocation import Event, entry_point
from tabfresh.running.stack import Stack


@entry_point
def handler(stack: Stack, event: Event, context: LambdaContext) -> Event:
    if "list" in event:
        return answering.listing(stack, event["list"], event["query"])
    return answering.view_data(stack, event["view"])
