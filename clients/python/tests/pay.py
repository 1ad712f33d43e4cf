"""Makes payments from several threads, and prints each one's number as it runs."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

from trilha import Client

client = Client(retry_for=120)


def pay(number: int) -> None:
    with client.run({"action": "pay", "actor": {"id": "u1"}, "subject": {"id": f"p{number}"}}) as execution:
        os.write(sys.stdout.fileno(), b"%d\n" % number)
        execution["amount"] = Decimal("2300.10")


with ThreadPoolExecutor(8) as pool:
    list(pool.map(pay, range(int(sys.argv[1]))))
