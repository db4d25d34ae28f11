"""Drain: one step of draining a pool. It also serves `tabfresh resume`, and keeps a pool closed during a redeploy."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from tabfresh import clock
from tabfresh.running import draining
from tabfresh.running.invocation import Event, caught_failure, entry_point, execution_of
from tabfresh.running.stack import Stack


@entry_point
def handler(stack: Stack, event: Event, context: LambdaContext) -> object:
    match event:
        case {"resume": pool, "drain": drain}:
            return draining.resume(stack, pool, drain, clock.now())
        case {"renew": drain}:
            return draining.renew(stack, drain)
        case {"caught": caught}:
            return draining.fail(stack, execution_of(event).run, f"Its function failed: {caught_failure(caught)}.")
    return draining.step(stack, execution_of(event), event["request"])
