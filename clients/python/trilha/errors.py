"""What a call can fail with. No message repeats an event's content."""

from collections.abc import Sequence

from .events import Event


class TrilhaError(Exception):
    """A failed call, such as one with a revoked token."""

    status: int | None = None
    """The HTTP status, if there was an answer."""
    field: str | None = None
    """A JSON Pointer into the refused event, or the name of a filter."""
    event_ids: Sequence[str] = ()
    """The ids under which the events were sent."""
    maybe_recorded: bool = False
    """An answer was lost, so the trail has all the events or none. Sending them again with event_ids settles it."""


class EventRefusedError(TrilhaError):
    """One event is at fault, and would be refused again."""

    position: int = 0
    """Its place among the call's events."""


class UnavailableError(TrilhaError):
    """An outage outlasted the retries."""

    retry_after: float = 0
    """The seconds that the server asked to wait."""


class OutcomeNotRecordedError(Exception):
    """The act ran, but its outcome is not known to be in the trail. Do not run it again: record outcome later.

    It is not a TrilhaError, so that it is never taken for an act that did not run.
    """

    outcome: Event
