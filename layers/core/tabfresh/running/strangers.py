"""The Bridge refreshes in flight that tabfresh did not start. Tableau does not say which pool a job is in."""

from tabfresh import clock
from tabfresh.models.content import FinishCode, Job
from tabfresh.models.drain import LONGEST_TIMEOUT, InFlight
from tabfresh.models.report import moment
from tabfresh.planning.inventory import Entry, Inventory
from tabfresh.policy import evidence
from tabfresh.running.stack import Stack


def on_bridge(stack: Stack) -> list[InFlight]:
    """A job that was handed off shows as a success. It is taken to be in flight until its item's `updatedAt` moves."""
    tableau, inventory = stack.tableau, Inventory(stack.tableau)
    listed = [*tableau.jobs_unfinished(), *tableau.jobs_created(clock.now() + tableau.skew - LONGEST_TIMEOUT)]
    open_jobs = {job.id: job for job in listed if job.finish_code in (None, FinishCode.SUCCEEDED) and job.refreshes}
    entries = inventory.by_id("datasource") | inventory.by_id("workbook") if open_jobs else {}
    by_name: dict[str | None, list[Entry]] = {}
    for each in entries.values():
        by_name.setdefault(each.segments[-1], []).append(each)
    owners, found = stack.ledger.job_owners.get_all(open_jobs), []
    for known in open_jobs.values():
        # Asking about a job is rationed, so the ledger and its title rule out what they can.
        suspects = [entries[owners[known.id]]] if owners.get(known.id) in entries else by_name.get(known.title, [])
        if suspects and not any(_may_be_running(known, known, entry) for entry in suspects):
            continue
        job = tableau.job(known.id) or known
        entry = entries.get(job.item_id or "") or (suspects[0] if len(suspects) == 1 else None)
        if _may_be_running(known, job, entry) and not (entry and _is_ours(stack, entry.id, job.id)):
            path, since = entry.path if entry else known.title, moment(job.created_at - tableau.skew)
            found.append(InFlight(path=path, id=entry.id if entry else None, job_id=job.id, started_at=since))
    return found


def _may_be_running(listed: Job, job: Job, entry: Entry | None) -> bool:
    item = entry.item if entry else None
    if listed.via_bridge is False and not (item and item.may_use_bridge):
        return False
    if job.completed_at is None:
        return True
    return evidence.may_be_on_a_client(job, "bridge") and not (item and item.updated_at > job.created_at)


def _is_ours(stack: Stack, item_id: str, job_id: str) -> bool:
    """Or one that a target is following, or that has been presumed dead."""
    record = stack.ledger.items.get(item_id).value
    return job_id in record.settled_jobs or bool(
        record.attempt and record.attempt.job and record.attempt.job.id == job_id
    )
