"""Recording and searching."""

import json
import os
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal
from ssl import SSLContext
from typing import cast

from .errors import EventRefusedError, OutcomeNotRecordedError, TrilhaError
from .events import Entry, Event, Execution, Receipt
from .transport import Transport

Filter = str | int | date

# What the model saw and who approved are in an act's first record, once.
_REPEATED_IN_OUTCOME = (
    *("action", "source", "actor", "on_behalf_of", "agent", "subject", "about"),
    *("correlation_id", "request_id", "session_id", "trace_id"),
)


class Client:
    """Calls one trail of one server. It buffers nothing, and may be shared by threads.

    url and token default to TRILHA_URL and TRILHA_TOKEN. After meeting an outage, a call goes on trying for
    retry_for seconds. A try fails when the server is silent for timeout seconds. allow_plain_http lets the token and
    the events go unencrypted beyond this machine, for a network that encrypts them by other means.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        retry_for: float = 30,
        timeout: float = 20,
        ssl_context: SSLContext | None = None,
        allow_plain_http: bool = False,
    ) -> None:
        url, token = url or os.environ.get("TRILHA_URL", ""), token or os.environ.get("TRILHA_TOKEN", "")
        self._transport = Transport(url, token, retry_for, timeout, ssl_context, allow_plain_http)

    def record(self, event: Event) -> Receipt:
        """Returns once the event is durable. It gets an id before the first try, so retries record it only once."""
        return self.record_all([event])[0]

    def record_all(self, events: Iterable[Event]) -> list[Receipt]:
        """Records up to 5,000 events and 32 MiB, in order, all or none."""
        ids, lines = [], []
        for position, event in enumerate(events):
            ids.append(event.get("event_id") or str(uuid.uuid4()))
            lines.append(_encode({**event, "event_id": ids[-1]}, position))
        if not ids:
            return []

        def is_for_these(receipts: list[Receipt]) -> bool:
            return [receipt["event_id"] for receipt in receipts] == ids

        try:
            answer = self._transport.call("/v1/events", b"\n".join(lines), lambda a: is_for_these(a["receipts"]))
        except TrilhaError as error:
            error.event_ids = ids
            raise
        return cast(list[Receipt], answer["receipts"])

    @contextmanager
    def run(self, event: Event) -> Iterator[Execution]:
        """Records the event as started, runs the block only if that succeeded, and then records the outcome.

        The block may fill in the execution that it is given. Unless it sets the status, that is ok or error, or
        unknown after a TimeoutError or an interruption, since the work may have been done all the same.
        """
        execution: Execution = {**(event.get("execution") or {}), "status": "started"}
        start: Event = {**event, "execution": execution}
        start["correlation_id"] = event.get("correlation_id") or str(uuid.uuid4())
        self.record(start)
        outcome = cast(Event, {key: value for key, value in start.items() if key in _REPEATED_IN_OUTCOME})
        outcome["event_id"], outcome["execution"] = str(uuid.uuid4()), execution
        began, failure = time.monotonic(), None
        try:
            yield execution
        except BaseException as error:
            failure = error
            raise
        finally:
            _conclude(execution, failure)
            execution.setdefault("duration_ms", round((time.monotonic() - began) * 1000, 3))
            if event.get("occurred_at"):
                outcome["occurred_at"] = datetime.now(UTC)  # By the caller's clock too, so that it sorts after.
            self._record_outcome(outcome)

    def _record_outcome(self, outcome: Event) -> None:
        try:
            self.record(outcome)
        except TrilhaError as cause:
            error = OutcomeNotRecordedError(f"the act ran, but recording its outcome failed: {cause}")
            error.outcome = outcome
            raise error from cause

    def search(self, **filters: Filter | Sequence[Filter]) -> Iterator[Entry]:
        """Yields every entry that matches, fetching pages as they are needed. The filter limit is a page's size."""
        query = [
            (name, value.isoformat() if isinstance(value, date) else "" if value is None else str(value))
            for name, values in filters.items()
            # An empty filter is sent, and refused: left out, it would match everything.
            for value in ((values or [""]) if isinstance(values, list | tuple | set) else [values])
        ]
        while True:
            page = self._transport.call("/v1/events", query, lambda a: isinstance(a["events"], list))
            yield from page["events"]
            if not page.get("next_cursor"):
                return
            query = [pair for pair in query if pair[0] != "cursor"] + [("cursor", page["next_cursor"])]


def _conclude(execution: Execution, failure: BaseException | None) -> None:
    if execution.get("status", "started") == "started":
        if failure is None:
            execution["status"] = "ok"
        elif isinstance(failure, TimeoutError) or not isinstance(failure, Exception):
            execution["status"] = "unknown"
        else:
            execution["status"] = "error"
    if failure is not None:
        # A long or badly encoded message must not keep the outcome from being recorded.
        text = f"{type(failure).__name__}: {failure}".removesuffix(": ")[:8000]
        execution.setdefault("error", text.encode(errors="replace").decode())


def _encode(event: Event, position: int) -> bytes:
    try:
        return json.dumps(event, default=_spell, allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode()
    except (TypeError, ValueError, RecursionError) as cause:
        # The encoder's own messages may quote a value.
        why = str(cause) if isinstance(cause, TypeError) else "a value is NaN, infinite, circular or not Unicode"
        error = EventRefusedError(f"event {position}: it cannot be written as JSON: {why}")
        error.position = position
        raise error from None


def _spell(value: object) -> object:
    match value:
        case Decimal() if value.is_finite():
            return format(value, "f")
        case Decimal():
            raise ValueError
        case date():
            return value.isoformat()
        case uuid.UUID():
            return str(value)
        case Mapping():
            return dict(value)
    raise TypeError(f"convert the {type(value).__name__} in it to a dict, a list, text or a number")
