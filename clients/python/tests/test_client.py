"""Needs a server in TRILHA_URL, and its owner's token in TRILHA_TOKEN. go test ./e2e provides them."""

import json
import threading
import time
import unittest
import uuid
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from trilha import Client, Event, EventRefusedError, OutcomeNotRecordedError, TrilhaError, UnavailableError

DROP = 0


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.client, self.action = Client(), f"test.{uuid.uuid4()}"
        self.event: Event = {"action": self.action, "actor": {"id": "u1"}}

    def records(self) -> list[dict[str, Any]]:
        return [entry["record"] for entry in self.client.search(action=self.action, order="asc", limit=2)]

    def scripted(self, *statuses: int, retry_for: float = 60) -> tuple[Client, list[bytes]]:
        """Returns a client of a server that gives these answers in turn, and the bodies that it gets."""
        bodies: list[bytes] = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
                if status := statuses[len(bodies) - 1]:
                    self.send_response_only(status)
                    self.send_header("Retry-After", "1" if status == 429 else "0")
                    self.send_header("Location", "/elsewhere")
                    self.end_headers()
                    self.wfile.write(json.dumps({"receipts": [json.loads(bodies[-1].splitlines()[0])]}).encode())

        server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return Client(f"http://127.0.0.1:{server.server_port}", "t", retry_for=retry_for), bodies


class Recording(Case):
    def test_numbers_stay_exact(self) -> None:
        self.client.record(
            {
                **self.event,
                "occurred_at": datetime(2026, 1, 12, tzinfo=UTC),
                "execution": {"amount": Decimal("2.30010E+3")},
                "metadata": {"big": 2**53 + 1, "rate": 0.1, "fee": Decimal("1E-7"), "text": "ação\n"},
            }
        )
        [record] = self.records()
        self.assertEqual(record["execution"], {"amount": "2300.10"})
        self.assertEqual(record["occurred_at"], "2026-01-12T00:00:00Z")
        want = {"big": 9007199254740993, "rate": Decimal("0.1"), "fee": "0.0000001", "text": "ação\n"}
        self.assertEqual(record["metadata"], want)
        self.assertNotIn("event_id", self.event)

    def test_one_bad_event_fails_all_and_is_named(self) -> None:
        faults: list[Any] = [
            {"execution": {"amount": 2300.1}},
            {"occurred_at": datetime.fromisoformat("2026-01-12")},
            {"metadata": float("nan")},
            {"metadata": Decimal("NaN")},
            {"metadata": {"secret"}},
            {"rationale": "secret\ud800"},
        ]
        for fault in faults:
            with self.subTest(repr(fault)), self.assertRaises(EventRefusedError) as caught:
                self.client.record_all([self.event, self.event | fault])
            self.assertEqual((caught.exception.position, caught.exception.maybe_recorded), (1, False))
            self.assertNotIn("secret", str(caught.exception))
        self.assertEqual(self.records(), [])

    def test_search_follows_pages(self) -> None:
        receipts = self.client.record_all({**self.event, "metadata": {"n": n}} for n in range(5))
        self.assertEqual([r["event_id"] for r in self.records()], [r["event_id"] for r in receipts])
        found = self.client.search(action=self.action, where=["metadata.n>0", "metadata.n<3"])
        self.assertEqual([entry["record"]["metadata"]["n"] for entry in found], [2, 1])

    def test_an_empty_filter_does_not_match_everything(self) -> None:
        empties: list[Any] = [None, "", []]
        for empty in empties:
            with self.assertRaisesRegex(TrilhaError, "person is empty"):
                next(self.client.search(person=empty))

    def test_a_wrong_token_is_no_fault_of_the_event(self) -> None:
        with self.assertRaises(TrilhaError) as caught:
            Client(token="wrong").record(self.event)
        self.assertEqual((type(caught.exception), caught.exception.status), (TrilhaError, 401))

    def test_settings_are_checked(self) -> None:
        for url in ["http://trilha.example.com", "http://localhost.example.com", "https://me:pw@a.example", "host:1"]:
            with self.subTest(url), self.assertRaises(ValueError):
                Client(url, "t")
        with self.assertRaises(ValueError):
            Client(token="Bearer t")


class Retrying(Case):
    def test_every_try_has_the_same_id(self) -> None:
        client, bodies = self.scripted(DROP, 503, 429, 200)
        began = time.monotonic()
        receipt = client.record({**self.event, "event_id": ""})
        self.assertGreaterEqual(time.monotonic() - began, 1)
        self.assertEqual(bodies, 4 * [bodies[0]])
        self.assertEqual(len(receipt["event_id"]), 36)

    def test_doubt_outlives_a_later_refusal(self) -> None:
        for statuses, want in {(401,): False, (307,): False, (500,): True, (DROP, 401): True}.items():
            client, bodies = self.scripted(*statuses)
            with self.subTest(statuses), self.assertRaises(TrilhaError) as caught:
                client.record(self.event)
            self.assertEqual((caught.exception.maybe_recorded, len(bodies)), (want, len(statuses)))
            self.assertEqual(caught.exception.event_ids, [json.loads(bodies[0])["event_id"]])

    def test_too_few_receipts_are_not_believed(self) -> None:
        with self.assertRaisesRegex(TrilhaError, "not as Trilha does"):
            self.scripted(200)[0].record_all([self.event, self.event])


class Running(Case):
    def test_the_start_is_recorded_before_the_block(self) -> None:
        with self.client.run({**self.event, "input": "pay it", "execution": {"amount": "5.00"}}) as execution:
            self.assertEqual([r["execution"]["status"] for r in self.records()], ["started"])
            execution["external_id"] = "E1"
        start, end = self.records()
        self.assertEqual(start["correlation_id"], end["correlation_id"])
        del end["execution"]["duration_ms"]
        self.assertEqual(end["execution"], {"status": "ok", "amount": "5.00", "external_id": "E1"})
        self.assertNotIn("input", end)

    def test_failures_are_recorded_and_raised(self) -> None:
        for failure, want in [
            (ValueError("no funds"), ("error", "ValueError: no funds")),
            (TimeoutError(), ("unknown", "TimeoutError")),
            (KeyboardInterrupt(), ("unknown", "KeyboardInterrupt")),
        ]:
            with self.assertRaises(type(failure)), self.client.run(self.event):
                raise failure
            ended = self.records()[-1]["execution"]
            self.assertEqual((ended["status"], ended["error"]), want)

    def test_no_record_no_run(self) -> None:
        with self.assertRaises(UnavailableError), self.scripted(503, retry_for=0)[0].run(self.event):
            self.fail("it ran")

    def test_a_lost_outcome_can_be_recorded_later(self) -> None:
        with self.assertRaises(OutcomeNotRecordedError) as caught, self.scripted(200, 500)[0].run(self.event):
            pass
        self.client.record(caught.exception.outcome)
        self.assertEqual([r["execution"]["status"] for r in self.records()], ["ok"])
