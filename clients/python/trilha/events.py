"""The event, and what the server answers. Only action and actor.id are required."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, Required, TypedDict

Money = Decimal | str
"""Never a float."""

Time = datetime | str
"""With a time zone."""


class _Authority(TypedDict, total=False):
    type: Literal["user", "agent", "service", "reviewer"]
    role: str
    permissions: Sequence[str]
    auth: str


class Actor(_Authority):
    id: str


class Party(_Authority, total=False):
    id: str


class Reviewer(Party, total=False):
    at: Time


class Agent(TypedDict, total=False):
    name: str
    version: str


class Ref(TypedDict, total=False):
    type: str
    id: str


class Execution(TypedDict, total=False):
    status: Literal["started", "ok", "error", "denied", "cancelled", "unknown"]
    external_id: str
    amount: Money
    currency: str
    error: str
    query: str
    job_id: str
    metric_version: str
    tables: Sequence[str]
    rows: int
    result_hash: str
    bytes_billed: int
    duration_ms: float


class Changes(TypedDict, total=False):
    before: object
    after: object


class Grant(TypedDict, total=False):
    role: str
    permissions: Sequence[str]
    limit: Money
    currency: str
    valid_from: Time
    valid_until: Time


class Event(TypedDict, total=False):
    """One act, or one step of an act. A field of type object takes any JSON."""

    event_id: str
    action: Required[str]
    occurred_at: Time
    actor: Required[Actor]
    on_behalf_of: Party
    reviewer: Reviewer
    agent: Agent
    subject: Ref
    about: Sequence[Ref]
    seen: Sequence[str]
    correlation_id: str
    request_id: str
    session_id: str
    trace_id: str
    corrects: str
    source: str
    ip: str
    purpose: str
    legal_basis: str
    input: object
    input_ref: str
    personal: object
    model: str
    prompt_version: str
    policy_version: str
    versions: Mapping[str, str]
    proposal: object
    rationale: str
    citations: object
    shown_to_human: object
    context: object
    decision: Literal["approved", "rejected", "auto"]
    execution: Execution
    changes: Changes
    grant: Grant
    metadata: object


class Receipt(TypedDict):
    """Says that an event is durable and searchable."""

    event_id: str
    index: int
    hash: str
    recorded_at: str
    duplicate: bool


class Entry(TypedDict):
    """A masked event with its seal. A number with a fraction or an exponent is a Decimal."""

    index: int
    hash: str
    seal: dict[str, Any]
    record: dict[str, Any]
