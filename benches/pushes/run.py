"""Benchmarks pushes against a mock FCM with 100 ms latency, and prints a Markdown table.

Needs Linux and Node. Each figure is the median of the runs, with the lowest and the highest.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent.parent
DRIVER = str(REPOSITORY / "target/release/bench-pushes")
PEER = HERE / "firebase-admin"
# No credentials and no proxy: everything talks to loopback.
ENVIRONMENT = {"PATH": os.environ["PATH"], "AWS_EC2_METADATA_DISABLED": "true"}


@dataclass
class Sends:
    per_second: float
    cpu_us: float
    checksum: int


def build() -> None:
    binaries = ["bench-pushes", "take-event", "dispatch-pushes", "send-pushes"]
    cargo = ["cargo", "build", "--quiet", "--release", "--workspace"]
    subprocess.run(cargo + [f"--bin={name}" for name in binaries], cwd=REPOSITORY, check=True)
    if not (PEER / "node_modules").exists():
        npm = ["npm", "install", "--silent", "--no-package-lock", "--omit=optional"]
        subprocess.run([*npm, "--ignore-scripts"], cwd=PEER, check=True)


def run(*command: str | int) -> Any:
    return json.loads(subprocess.check_output([str(it) for it in command], env=ENVIRONMENT))


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def send(client: list[str], count: int) -> Sends:
    pipe = subprocess.PIPE
    with (
        subprocess.Popen([DRIVER, "mock"], stdin=pipe, stdout=pipe, env=ENVIRONMENT) as mock,
        tempfile.NamedTemporaryFile("w") as key_file,
    ):
        assert mock.stdout
        started = json.loads(mock.stdout.readline())
        Path(key_file.name).write_text(started["key_file"])
        before = children_cpu_seconds()
        seconds = run(*client, started["url"], key_file.name, count)["seconds"]
        cpu_seconds = children_cpu_seconds() - before
        totals = json.loads(mock.communicate()[0])
    assert totals["delivered"] == count, totals
    return Sends(count / seconds, cpu_seconds / count * 1e6, totals["checksum"])


def spread(samples: Iterable[float]) -> str:
    values = list(samples)
    return f"{statistics.median(values):,.0f} ({min(values):,.0f} to {max(values):,.0f})"


def ratio(larger: Iterable[float], smaller: Iterable[float]) -> str:
    return f"{statistics.median(larger) / statistics.median(smaller):.1f}x"


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def beside_firebase_admin(count: int, runs: int) -> None:
    clients = [[DRIVER, "send"], ["node", str(PEER / "send.js")]]
    ours, theirs = zip(*([send(it, count) for it in clients] for _ in range(runs)), strict=True)
    assert len({it.checksum for it in ours + theirs}) == 1, "the two sent different messages"
    rates = [[it.per_second for it in side] for side in (ours, theirs)]
    cpu = [[it.cpu_us for it in side] for side in (ours, theirs)]
    peer = "firebase-admin: "
    row("FCM client, sends a second", spread(rates[0]), peer + spread(rates[1]), ratio(*rates))
    row("FCM client, CPU a send, µs", spread(cpu[0]), peer + spread(cpu[1]), ratio(cpu[1], cpu[0]))


def broadcast(users: int, runs: int) -> None:
    large, small = (
        [run(DRIVER, "broadcast", n) for _ in range(runs)] for n in (users, users // 10)
    )
    name, beside = f"Broadcast to {users:,}", f"to {users // 10:,}: "
    for role, phase in (("sender", "sending_seconds"), ("dispatcher", "dispatching_seconds")):
        rates = [users / it[phase] for it in large], [users // 10 / it[phase] for it in small]
        peaks = [[it[role]["peak_mb"] for it in side] for side in (large, small)]
        for what, (ours, other) in (("people a second", rates), ("peak MB", peaks)):
            row(
                f"{name}, one {role}, {what}",
                spread(ours),
                beside + spread(other),
                ratio(ours, other),
            )


def default_minute(users: int) -> None:
    large, small = (run(DRIVER, "minute", n)["reads"] for n in (users, 1000))
    name = f"Items read in a minute at the default limit, {users:,} users"
    row(name, str(large), f"1,000 users: {small}", ratio([large], [small]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=1_000_000)
    parser.add_argument("--sends", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    build()
    print()
    row("Work", "Gohobi", "Beside", "Ratio")
    row(*["---"] * 4)
    beside_firebase_admin(options.sends, options.runs)
    broadcast(options.users, options.runs)
    default_minute(options.users)


if __name__ == "__main__":
    main()
