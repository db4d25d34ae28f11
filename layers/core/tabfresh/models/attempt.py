"""One try at one item. It belongs to the item, not to a run, so runs can share it and it can outlive them."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from tabfresh.models.change import Commit, Course, Details
from tabfresh.models.content import NO_SNAPSHOT, FinishCode, Job, Kind, Snapshot

Evidence = Literal["job", "updated_at", "reply", "marker", "read_back"]
# What finishCode 0 can mean. "direct": done. "bridge": maybe only handed off. "unknown": the job's type decides.
Route = Literal["direct", "bridge", "unknown"]


class Verdict(StrEnum):
    LANDED = "landed"
    DEAD = "presumed_dead"
    ERROR = "error"  # worth another try
    REFUSED = "refused"  # would fail again
    CANCELLED = "cancelled"
    POOL_BUSY = "pool_busy"
    THROTTLED = "throttled"
    ALREADY_QUEUED = "already_queued"  # and the job in the way could not be found
    NO_TRACE = "no_trace"  # the reply was lost and nothing shows that it took effect
    SUPERSEDED = "superseded"  # a later request has published there
    INCOMPLETE = "incomplete"  # part of a change was made


@dataclass(frozen=True)
class Ending:
    verdict: Verdict
    at: float
    evidence: Evidence | None = None
    note: str | None = None


@dataclass(frozen=True)
class Watch:
    """How closely to watch an attempt, in seconds."""

    silence: float
    poll_min: float
    poll_max: float
    step: float  # the gap between polls while a landing is likely
    expected: float | None = None


@dataclass(frozen=True)
class Doubt:
    """A submit that gave no job id. The job list decides, and with no job by `until` the verdict is `otherwise`."""

    otherwise: Verdict
    until: float
    note: str | None = None


@dataclass(frozen=True)
class Predecessor:
    """The first of the jobs presumed dead before this attempt. It may still land."""

    created_at: float
    began_at: float


@dataclass(frozen=True)
class SharedLandings:
    """Landings seen while other jobs ran on the item, and the least that any one of those jobs would prove."""

    count: int
    began_at: float
    incremental: bool


@dataclass(frozen=True)
class Attempt:
    marker: str  # also the name of the slot that it holds
    run: str  # the run that opened it
    kind: Kind
    item_id: str
    watch: Watch
    opened_at: float
    began_at: float  # on our clock: the work read its data no sooner than this
    next_poll_at: float
    sent: bool  # we asked for it, and Tableau did not say that it was already queued
    course: Course | None = None  # of a change, which has no use for the evidence of a refresh
    route: Route = "direct"
    baseline: Snapshot = NO_SNAPSHOT
    incremental: bool = False
    jobs_since: float = 0  # on Tableau's clock: any job that could be taken for this one was created after it
    ours: bool = False  # Tableau gave us the job's id in reply
    job: Job | None = None
    doubt: Doubt | None = None
    handed_off_at: float | None = None
    job_read_at: float = 0
    patient_until: float = 0  # work that could write twice is not presumed dead before this
    predecessor: Predecessor | None = None
    shared: SharedLandings | None = None
    trouble: str | None = None  # why the last poll failed
    throttled: bool = False  # it failed because calls are paused
    republish_unchecked: bool = False
    ending: Ending | None = None

    @property
    def verdict(self) -> Verdict | None:
        return self.ending.verdict if self.ending else None

    @property
    def cancelled(self) -> bool:
        return self.job is not None and self.job.finish_code == FinishCode.CANCELLED

    @property
    def repeatable(self) -> bool:
        return is_repeatable(self.kind, self.incremental)


def is_repeatable(kind: Kind, incremental: bool) -> bool:
    """Whether doing the work twice leaves the same data as doing it once."""
    return kind != "flow" and not incremental


@dataclass(frozen=True)
class Observation:
    """One successful look at Tableau."""

    now: float
    skew: float  # Tableau's clock minus ours
    job: Job | None = None  # None: not read, purged, or hidden from this user
    item: Snapshot | None = None
    published_at: float | None = None  # of the newest revision; None where the site does not say
    others: tuple[Job, ...] | None = ()  # unaccounted jobs on the item; None where the list is forbidden


@dataclass(frozen=True)
class ItemRecord:
    """All that the ledger knows about one Tableau item."""

    id: str
    attempt: Attempt | None = None  # the latest
    presumed_dead: Attempt | None = None  # until another job on the item has ended: it may land yet
    void_marker: str | None = None  # a slot given back unused, with which no attempt may open
    seen: Snapshot | None = None  # as the last attempt left it
    settled_jobs: tuple[str, ...] = ()  # landed, failed or presumed dead
    via_bridge: bool | None = None
    full_seconds: tuple[float, ...] = ()
    incremental_seconds: tuple[float, ...] = ()
    commits: tuple[Commit, ...] = ()
    unrestored: Details | None = None  # what an overwrite may have dropped, until a publish has put it back

    def durations(self, incremental: bool) -> tuple[float, ...]:
        return self.incremental_seconds if incremental else self.full_seconds

    def open_attempt(self) -> Attempt | None:
        return self.attempt if self.attempt and not self.attempt.ending else None

    def has_spent(self, marker: str) -> bool:
        ended = self.attempt is not None and self.attempt.marker == marker and self.attempt.ending is not None
        return ended or marker == self.void_marker
