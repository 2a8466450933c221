"""The `gohobi` commands that read or write the books, on an input and on ten times as much."""

from collections import defaultdict
from datetime import timedelta
from pathlib import Path

from day import DATE, FIRST_USER, MISSIONS, Day
from figures import number, ratio, row, spread
from settling import settle
from stack import Command, Stack

Timings = dict[str, list[Command]]


def over_all_users(binaries: Path, users: int, runs: int) -> Timings:
    day, timings = Day(users, history_days=1), defaultdict(list)
    earlier, export = 3 * users, ["export", "--from", str(DATE - timedelta(days=9)), "--to"]
    with Stack(binaries) as stack:
        day.set_up(stack)
        claims, out = stack.file("claims.jsonl", day.claims()), str(stack.folder / "ledger.csv")
        for _ in range(runs):
            audit = stack.gohobi("audit")
            ledger = stack.gohobi(*export, str(DATE), "--out", out)
            sent = stack.gohobi("claim", "--no-wait", "--file", claims)
            assert audit.answer["coins"] == ledger.answer["issued"] == earlier
            assert len(stack.drain("claims")) == day.rewards
            for name, command in (("audit", audit), ("export", ledger), ("claim", sent)):
                timings[name].append(command)
        for run in range(1, runs + 1):
            newcomers = (f"{FIRST_USER + run * users + n},5" for n in range(users))
            balances = stack.file("balances.csv", ["user_id,coins", *newcomers])
            timings["import"].append(stack.gohobi("import", "--balances", balances))
        stack.check_books(rewards=earlier, coins=earlier + 5 * users * runs)
    return timings


def over_one_user(binaries: Path, days: int, runs: int) -> Timings:
    day, user = Day(1, history_days=days), str(FIRST_USER)
    with Stack(binaries) as stack:
        day.set_up(stack)
        stack.load("wallets", day.pending())
        settle(stack, day)
        wallets = [stack.gohobi("wallet", user) for _ in range(runs)]
        explanations = [stack.gohobi("explain", user, "--date", str(DATE)) for _ in range(runs)]
    assert len(wallets[0].answer["rewards"]) == len(MISSIONS) * (days + 1)
    assert [it["status"] for it in explanations[0].answer["rewards"]] == ["CONFIRMED"] * 3
    return {"wallet": wallets, "explain": explanations}


def commands(binaries: Path, users: int, runs: int) -> None:
    cases = [(over_all_users, users, "users"), (over_one_user, 3650, "days of history")]
    for measure, size, unit in cases:
        large, small = (measure(binaries, it, runs) for it in (size, size // 10))
        for name in large:
            ms = [[1000 * it.seconds for it in side[name]] for side in (large, small)]
            peak = number(max(it.peak_mb for it in large[name]))
            ours, beside = f"{spread(ms[0])}, in {peak} MB", f"{size // 10:,}: {spread(ms[1])}"
            row(f"`gohobi {name}`, {size:,} {unit}, ms", ours, beside, ratio(*ms))
