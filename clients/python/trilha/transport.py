"""HTTP, with retries."""

import http.client
import ipaddress
import json
import random
import re
import ssl
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from .errors import EventRefusedError, TrilhaError, UnavailableError

_OUTAGE_STATUSES = (408, 429, 502, 503, 504)

Payload = bytes | list[tuple[str, str]]
"""JSON Lines to POST, or the query of a GET."""


class Transport:
    def __init__(
        self, url: str, token: str, retry_for: float, timeout: float, tls: ssl.SSLContext | None, allow_plain_http: bool
    ) -> None:
        self._url, self._token, self._retry_for, self._timeout = url.rstrip("/"), token.strip(), retry_for, timeout
        # These errors quote neither setting, in case a secret was put in the wrong one.
        if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[\w./~%-]*)?", self._url):
            raise ValueError("TRILHA_URL is not a server's address; write it like https://trilha.example.com:7420")
        parts = urllib.parse.urlsplit(self._url)
        if parts.scheme == "http" and not allow_plain_http and not _is_loopback(parts.hostname or ""):
            raise ValueError(
                "refusing to send a token over plain HTTP; set TRILHA_URL to the server's https:// address"
            )
        if not re.fullmatch(r"[!-~]+", self._token):
            raise ValueError('TRILHA_TOKEN is missing, or has characters that no token has; copy it without "Bearer"')

        # With only these handlers, no redirect is followed and no proxy sees plain HTTP.
        self._opener = urllib.request.OpenerDirector()
        if parts.scheme == "http":
            self._opener.add_handler(urllib.request.HTTPHandler())
        else:
            self._opener.add_handler(urllib.request.ProxyHandler())
            self._opener.add_handler(urllib.request.HTTPSHandler(context=tls or ssl.create_default_context()))

    def call(self, path: str, payload: Payload, is_answer: Callable[[Any], bool]) -> Any:
        """Returns JSON that is_answer accepts. The request must be safe to repeat."""
        backoff, last, maybe_recorded = 0.05, None, False
        while True:
            try:
                return self._try(path, payload, is_answer)
            except TrilhaError as error:
                # A refusal speaks only for its own try, so doubt is never taken back.
                error.maybe_recorded = maybe_recorded = isinstance(payload, bytes) and (
                    maybe_recorded or error.maybe_recorded
                )
                if not isinstance(error, UnavailableError):
                    raise
                last = last or time.monotonic() + self._retry_for
                wait = error.retry_after + random.uniform(backoff / 2, backoff)
                if time.monotonic() + wait > last:
                    raise
            time.sleep(wait)
            backoff = min(2 * backoff, 2)

    def _try(self, path: str, payload: Payload, is_answer: Callable[[Any], bool]) -> Any:
        headers = {"Authorization": f"Bearer {self._token}"}
        if isinstance(payload, bytes):
            request = urllib.request.Request(self._url + path, payload, headers)
            request.add_header("Content-Type", "application/x-ndjson")
        else:
            request = urllib.request.Request(f"{self._url}{path}?{urllib.parse.urlencode(payload)}", None, headers)
        try:
            with self._opener.open(request, timeout=self._timeout) as response:
                status, retry_after, body = response.status, response.headers.get("Retry-After", ""), response.read()
        except (OSError, http.client.HTTPException) as cause:
            raise self._broken(cause) from cause

        try:
            answer = json.loads(body, parse_float=Decimal)
            if status == 200 and is_answer(answer):
                return answer
            error = _refusal(status, answer["detail"], answer.get("event"))
            error.field = answer.get("field")
        except (ValueError, KeyError, TypeError):
            detail = f"{self._url} answered {status}, but not as Trilha does; check TRILHA_URL and any proxy in between"
            error = _refusal(status, detail, None)
        error.status, error.maybe_recorded = status, not 300 <= status < 500
        if isinstance(error, UnavailableError) and retry_after.isdecimal():
            error.retry_after = int(retry_after)
        raise error

    def _broken(self, cause: Exception) -> TrilhaError:
        reason = cause.reason if isinstance(cause, urllib.error.URLError) else cause
        if isinstance(reason, ssl.SSLCertVerificationError):
            return TrilhaError(f"the certificate of {self._url} is not trusted; pass an ssl_context with its authority")
        error = UnavailableError(f"the connection to {self._url} failed ({reason}); check TRILHA_URL and the server")
        error.maybe_recorded = not isinstance(reason, ConnectionRefusedError)
        return error


def _refusal(status: int, detail: str, position: int | None) -> TrilhaError:
    if status in _OUTAGE_STATUSES:
        return UnavailableError(detail)
    if position is None or status >= 500:
        return TrilhaError(detail)
    error = EventRefusedError(detail)
    error.position = position
    return error


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
