"""The Python client of Trilha, an audit trail for decisions made by people and AI agents."""

from .client import Client
from .errors import EventRefusedError, OutcomeNotRecordedError, TrilhaError, UnavailableError
from .events import Actor, Agent, Changes, Entry, Event, Execution, Grant, Party, Receipt, Ref, Reviewer

__all__ = [
    "Actor",
    "Agent",
    "Changes",
    "Client",
    "Entry",
    "Event",
    "EventRefusedError",
    "Execution",
    "Grant",
    "OutcomeNotRecordedError",
    "Party",
    "Receipt",
    "Ref",
    "Reviewer",
    "TrilhaError",
    "UnavailableError",
]
