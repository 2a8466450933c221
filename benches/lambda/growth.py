"""Each GraphQL operation and each queue's consumer, on an input and on ten times as much."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from callers import Callers, catalog, log_records, sample
from day import DATE, FIRST_USER, Day
from figures import ratio, row, spread
from runtime import Function
from serving import ask
from settling import LATENCY_MS, settle
from stack import Stack

MISSIONS, DAYS = 200, 3650
OPERATIONS = {
    "missions": "{ missions { id title ... on OwnMission { currentCount status } } }",
    "claimReward": 'mutation { claimReward(missionId: "mRUN") { status } }',
    "wallet": "{ wallet { coins pendingCoins } }",
    "history": "{ wallet { history { lines { kind coins at } next } } }",
    "convertCoins": 'mutation { convertCoins(coins: 1, idempotencyKey: "RUN") { id } }',
    "adjustCoins": "mutation { adjustCoins(coins: 1, "
    'reason: "r", operator: "o", idempotencyKey: "RUN") { coins } }',
    "explain": f'{{ explain(day: "{DATE}", operator: "o") {{ why }} }}',
}

Milliseconds = dict[str, list[float]]


def from_back_end(query: str) -> Any:
    return sample("api") | {
        "routeKey": "POST /backend/graphql",
        "queryStringParameters": {"user_id": str(FIRST_USER)},
        "requestContext": {"authorizer": {"iam": {"userArn": "arn:aws:iam::0:role/bench"}}},
        "body": json.dumps({"query": query}),
    }


def time_operations(binaries: Path, missions: int, days: int, runs: int) -> Milliseconds:
    day, ms = Day(1, history_days=days), defaultdict(list)
    with Stack(binaries) as stack, Function(stack, "api") as api:
        day.set_up(stack)
        stack.load("wallets", day.pending())
        settle(stack, day)
        stack.configure(catalog(missions))
        with Function(stack, "record-progress") as progress:
            progress.invoke(log_records([FIRST_USER]))
        stack.slow_down(LATENCY_MS)
        api.invoke(from_back_end(OPERATIONS["wallet"]))
        for run in range(runs):
            for name, query in OPERATIONS.items():
                call = api.invoke(from_back_end(query.replace("RUN", str(run))))
                assert "errors" not in json.loads(call.answer["body"]), call.answer
                ms[name].append(1000 * call.seconds)
        assert not stack.gohobi("audit").answer["findings"]
    return ms


def operations(binaries: Path, runs: int) -> None:
    large, small = (time_operations(binaries, MISSIONS // n, DAYS // n, runs) for n in (1, 10))
    for name in large:
        work = f"GraphQL `{name}`, {MISSIONS} missions and {DAYS:,} days of history, ms"
        beside = f"a tenth: {spread(small[name])}"
        row(work, spread(large[name]), beside, ratio(large[name], small[name]))


def time_queues(binaries: Path, count: int, ms: Milliseconds) -> None:
    with Stack(binaries) as stack:
        consumers = [it for it in Callers(stack).work() if it.batch > 1]
        stack.slow_down(LATENCY_MS)
        for work in consumers:
            with Function(stack, work.function) as function:
                batches = (range(n, n + work.batch) for n in range(0, count, work.batch))
                calls = [ask(function, work, batch) for batch in batches]
            ms[work.function].append(sum(1000 * it.seconds for it in calls))


def queues(binaries: Path, count: int, runs: int) -> None:
    large: Milliseconds = defaultdict(list)
    small: Milliseconds = defaultdict(list)
    for ms, amount in [(large, count), (small, count // 10)] * runs:
        time_queues(binaries, amount, ms)
    for name in large:
        work = f"`{name}`, {count:,} messages, ms"
        beside = f"{count // 10:,}: {spread(small[name])}"
        row(work, spread(large[name]), beside, ratio(large[name], small[name]))
