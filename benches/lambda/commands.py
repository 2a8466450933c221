"""Each `gohobi` command that talks to a stack, on an input and on ten times as much."""

import json
from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from callers import catalog, now
from day import DATE, FIRST_USER, MISSIONS, Day, utc_text
from figures import number, ratio, row, spread
from settling import LATENCY_MS, settle
from stack import NAME, Command, Stack
from workflow import run_started


class Timings(defaultdict[str, list[Command]]):
    def run(self, stack: Stack, name: str, *arguments: str) -> Any:
        """Times `gohobi NAME ARGUMENTS`, and gives its answer."""
        meanwhile = run_started if name in ("settle", "release") else None
        stack.slow_down(LATENCY_MS)
        self[name].append(stack.gohobi(*name.split(), *arguments, meanwhile=meanwhile))
        stack.slow_down(0)
        return self[name][-1].answer


def books(stack: Stack, timed: Timings, users: int) -> None:
    day = Day(users, history_days=1)
    day.set_up(stack)
    assert timed.run(stack, "audit")["coins"] == day.rewards
    period = ["--from", str(DATE - timedelta(days=9)), "--to", str(DATE)]
    ledger = timed.run(stack, "export", *period, "--out", str(stack.folder / "ledger.csv"))
    assert ledger["issued"] == day.rewards
    timed.run(stack, "claim", "--no-wait", "--file", stack.file("claims.jsonl", day.claims()))
    assert len(stack.drain("claims")) == day.rewards
    newcomers = (f"{FIRST_USER + users + n},5" for n in range(users))
    timed.run(stack, "import", "--balances", stack.file("in.csv", ["user_id,coins", *newcomers]))
    stack.check_books(rewards=day.rewards, coins=day.rewards + 5 * users)


def one_day(stack: Stack, timed: Timings, users: int) -> None:
    day = Day(users, cheat_every=49)
    day.set_up(stack)
    stack.load("wallets", day.pending())
    assert timed.run(stack, "status")["open_days"][0]["pending"] == day.rewards
    timed.run(stack, "doctor")
    views = (f"{user},{utc_text(second)}" for user, second in day.views())
    report = ["--report", stack.file("report.csv", ["user,time", *views]), "--source", "network"]
    timed.run(stack, "settle", "--date", str(DATE), *report)
    day.check_settled(stack)
    timed.run(stack, "release", "--date", str(DATE), "--pay-skipped", "--operator", "bench")
    stack.check_books(rewards=day.rewards, coins=day.rewards)


def one_user(stack: Stack, timed: Timings, days: int) -> None:
    day, user = Day(1, history_days=days), str(FIRST_USER)
    day.set_up(stack)
    stack.load("wallets", day.pending())
    settle(stack, day)
    rewards = len(MISSIONS) * (days + 1)
    assert len(timed.run(stack, "wallet", user)["rewards"]) == rewards
    explained = timed.run(stack, "explain", user, "--date", str(DATE))["rewards"]
    assert [it["status"] for it in explained] == ["CONFIRMED"] * len(MISSIONS)
    timed.run(stack, "adjust", user, "--coins=1", "--reason=r", "--key=k", "--operator=bench")
    assert len(timed.run(stack, "user export", user)["wallet"]["rewards"]) == rewards
    timed.run(stack, "user erase", user, "--yes")
    stack.check_books(rewards=0, coins=0)


def directory(stack: Stack, timed: Timings, users: int) -> None:
    """Each user has a profile, a device and a friend."""
    at, lines = now(), ["kind,user_id,updated_at,last_login_at,token,other_id"]
    for user in range(FIRST_USER, FIRST_USER + users):
        lines += [f"user,{user},{at},{at},,", f"device,{user},{at},,{user:x>163},"]
        lines += [f"friend,{user},{at},,,{user + 1}"]
    imported = timed.run(stack, "directory import", stack.file("directory.csv", lines))
    assert imported["imported"] == 3 * users
    event = {"event_id": "e", "type": "PUBLIC", "creator_id": "c", "creator_name": "C"}
    file = stack.file("event.json", [json.dumps(event | {"title": "T", "created_at": at})])
    assert timed.run(stack, "events preview", "--file", file)["audience"] == users
    timed.run(stack, "events send", "--file", file)
    timed.run(stack, "events show", "e")
    timed.run(stack, "events cancel", "e")


def dead_letters(stack: Stack, timed: Timings, count: int) -> None:
    letters = [{"MessageBody": str(n)} for n in range(count)]
    stack.call("AmazonSQS.SendMessageBatch", QueueUrl=f"{NAME}-claims-dead", Entries=letters)
    assert len(timed.run(stack, "dead-letters list")) == count
    timed.run(stack, "dead-letters redrive")
    assert len(stack.drain("claims")) == count


def controls(stack: Stack, timed: Timings, missions: int) -> None:
    stack.configure(catalog(missions - 1))
    file = stack.file("next.toml", [catalog(missions)])
    timed.run(stack, "config check", file)
    assert timed.run(stack, "config push", file)["version"] == 2
    timed.run(stack, "config show")
    assert timed.run(stack, "config rollback")["version"] == 3
    timed.run(stack, "pause", "push")
    timed.run(stack, "resume", "push")


def commands(binaries: Path, users: int, runs: int) -> None:
    cases: list[tuple[Callable[[Stack, Timings, int], None], int, str]] = [
        (books, users, "users"),
        (one_day, users, "users"),
        (one_user, 3650, "days of history"),
        (directory, users, "users"),
        (dead_letters, 1000, "messages"),
        (controls, 2000, "missions"),
    ]
    for case, size, unit in cases:
        large, small = Timings(list), Timings(list)
        for timed, amount in [(large, size), (small, size // 10)] * runs:
            with Stack(binaries) as stack:
                case(stack, timed, amount)
        for name in large:
            ms = [[1000 * it.seconds for it in side[name]] for side in (large, small)]
            peak = number(max(it.peak_mb for it in large[name]))
            ours, beside = f"{spread(ms[0])}, in {peak} MB", f"{size // 10:,}: {spread(ms[1])}"
            row(f"`gohobi {name}`, {size:,} {unit}, ms", ours, beside, ratio(*ms))
