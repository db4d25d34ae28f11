"""Who holds each slot and which runs are waiting. One record, so that one write keeps every cap at once."""

import math
from dataclasses import dataclass, field

DEFAULT_POOLS = {"bridge": 10, "server": 10, "publish": 10, "edit": 10}


@dataclass(frozen=True)
class Slot:
    marker: str
    pool: str
    run: str
    granted_at: float


@dataclass(frozen=True)
class LiveRun:
    served_at: float
    pools: tuple[str, ...] = ()
    max_concurrency: int | None = None
    deadline: float | None = None
    has_failure: bool = False
    retired: bool = False

    @property
    def urgency(self) -> float:
        """Lower goes first."""
        return self.deadline or math.inf


@dataclass(frozen=True)
class Backoff:
    until: float
    strikes: int
    alerted: bool = False


@dataclass(frozen=True)
class Hold:
    """One drain's closing of a pool."""

    pool: str
    started_at: float
    seconds: int  # how long it lasts once its drain has ended
    expires_at: float
    warned: bool = False
    reopened: bool = False


@dataclass(frozen=True)
class Board:
    runs: dict[str, LiveRun] = field(default_factory=dict)
    slots: dict[str, Slot] = field(default_factory=dict)  # by item id: one attempt per item at a time
    backoffs: dict[str, Backoff] = field(default_factory=dict)  # by pool
    holds: dict[str, Hold] = field(default_factory=dict)  # by drain
    pool_sizes: dict[str, int] = field(default_factory=DEFAULT_POOLS.copy)


@dataclass(frozen=True)
class Ticket:
    """A target's place in the queue of its run and pool."""

    run: str
    pool: str
    rank: int
    item_id: str
    turn: int = 0  # of the branch that took it
