"""Moving a file from S3 into an upload session, a chunk at a time, for as long as one invocation lasts."""

from tabfresh import clock
from tabfresh.aws.objects import ObjectChanged, Objects
from tabfresh.models.attempt import Attempt
from tabfresh.operations.journal import Journal
from tabfresh.policy import changes, reasons
from tabfresh.tableau.client import Tableau
from tabfresh.tableau.errors import NotSent, Rejected, Throttled, Unavailable

CHUNK_BYTES = 32 * 2**20  # Tableau takes 64 MB


def carry_on(attempt: Attempt, journal: Journal, tableau: Tableau, objects: Objects) -> Attempt:
    """One chunk. Tableau cannot be asked whether a chunk arrived, so any doubt starts a new session."""
    course = changes.course_of(attempt)
    assert course.file
    if course.appending:
        return changes.setback(attempt, "upload", "a function died while it was sending a chunk", clock.now())
    if course.offset >= course.file.size:
        return changes.at(attempt, "commit", clock.now())
    try:
        chunk = objects.read(course.file, course.offset, CHUNK_BYTES) if course.session else b""
    except ObjectChanged as error:
        return changes.setback(attempt, "make", str(error), clock.now())
    tableau.reserve("publish")
    journal.intend(changes.noted(attempt, appending=course.session is not None))
    try:
        session = course.session or tableau.uploads.begin()
        if chunk:
            tableau.uploads.append(session, chunk)
    except Throttled as error:
        return changes.later(attempt, clock.now(), str(error), error.until)
    except NotSent as error:
        return changes.later(attempt, clock.now(), str(error))
    except (Unavailable, Rejected) as error:
        if isinstance(error, Rejected) and error.forbidden and not course.session:
            return changes.refused(attempt, reasons.change_refused(str(error)), clock.now())
        return changes.setback(attempt, "upload", str(error), clock.now())
    return changes.at(attempt, "upload", clock.now(), session=session, offset=course.offset + len(chunk))
