"""Times each GraphQL operation on a small and a large input, and prints a Markdown table.

Run `make up` and `. .local/env` first; this replaces that stack's configuration and adds users.
The times include the emulator's, so read across a row: they show how an operation grows.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
import urllib.request
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import boto3

RUNS = 21
# Missions in the catalog, and paid rewards in the user's past.
SIZES = [(5, 10), (200, 3000)]
# The emulator reads the key's id, and does not check the signature.
SIGNATURE = "AWS4-HMAC-SHA256 Credential=test/20270101/us-east-1/execute-api/aws4_request"
OPERATIONS = {
    "missions": "{ missions { id title ... on OwnMission { currentCount status } } }",
    "claimReward": 'mutation { claimReward(missionId: "m0") { status } }',
    "wallet": "{ wallet { coins pendingCoins } }",
    "history": "{ wallet { history(first: 10) { lines { kind coins at } next } } }",
    "convertCoins": 'mutation { convertCoins(coins: 1, idempotencyKey: "KEY") { id } }',
    "adjustCoins": 'mutation { adjustCoins(coins: 1, reason: "r", operator: "o", '
    'idempotencyKey: "KEY") { coins } }',
    "explain": '{ explain(day: "DAY", operator: "o") { why } }',
}


def ask(user: str, query: str) -> Any:
    url = f"{os.environ['GOHOBI_BACK_END_API_URL']}?user_id={user}"
    body = json.dumps({"query": query.replace("KEY", uuid.uuid4().hex)}).encode()
    headers = {"content-type": "application/json", "authorization": SIGNATURE}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(url, body, headers)) as response:
        reply = json.load(response)
    assert "errors" not in reply, reply
    return reply["data"]


def gohobi(command: list[str], suffix: str, text: str) -> None:
    with tempfile.NamedTemporaryFile(suffix=suffix) as file:
        Path(file.name).write_text(text)
        subprocess.run(["gohobi", *command, file.name], check=True, stdout=subprocess.DEVNULL)


def prepare(missions: int, rewards: int) -> str:
    """Gives a new user who has achieved every mission today."""
    user, now = uuid.uuid4().hex, datetime.now(UTC)
    mission = "[[missions]]\nid = 'm{}'\ntitle = 'Tap'\ncoins = 1\ncount.daily.action = 'tap'\n"
    gohobi(["config", "push"], ".toml", "".join(map(mission.format, range(missions))))
    past = (f"{user},m{n % 3},{(now - timedelta(n // 3 + 5)).date()}\n" for n in range(rewards))
    gohobi(["import", "--rewards"], ".csv", "user_id,mission_id,period\n" + "".join(past))
    gohobi(["import", "--balances"], ".csv", f"user_id,coins\n{user},1000\n")
    boto3.client("sqs", endpoint_url=os.environ["AWS_ENDPOINT_URL"]).send_message(
        QueueUrl=os.environ["GOHOBI_BEHAVIOUR_QUEUE_URL"],
        MessageBody=json.dumps({"user_id": user, "action": "tap", "occurred_at": now.isoformat()}),
    )
    for _ in range(600):
        if ask(user, OPERATIONS["missions"])["missions"][-1]["status"] == "ACHIEVED":
            return user
        time.sleep(0.1)
    raise TimeoutError("the record was not counted")


def timings(user: str) -> list[str]:
    day = ask(user, "{ missions { period } }")["missions"][0]["period"]

    def once(query: str) -> float:
        started = time.perf_counter()
        ask(user, query.replace("DAY", day))
        return (time.perf_counter() - started) * 1000

    runs = ([once(query) for _ in range(RUNS)] for query in OPERATIONS.values())
    return [f"{statistics.median(ms):.0f} ms ({min(ms):.0f}-{max(ms):.0f})" for ms in runs]


def main() -> None:
    columns = [timings(prepare(*size)) for size in SIZES]
    titles = [f"{missions} missions, {rewards} past rewards" for missions, rewards in SIZES]
    for row in [("Operation", *titles), ("---",) * 3, *zip(OPERATIONS, *columns, strict=True)]:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
