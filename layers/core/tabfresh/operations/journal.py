"""What a change needs from the invocation that carries it on."""

from typing import Protocol

from tabfresh.models.attempt import Attempt


class Journal(Protocol):
    gone_at: float  # when this invocation will be dead at the latest

    def intend(self, attempt: Attempt) -> Attempt:
        """Write the attempt to the ledger, before the call that it announces. Only one invocation gets past this.

        Any other waits until that one must be dead, and then finds the attempt as it is given here.
        """
