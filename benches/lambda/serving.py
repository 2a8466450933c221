"""The functions that serve requests, beside `record-claim` in Python and in Node."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from callers import Callers, Work, claims, now
from day import FIRST_USER, MISSIONS, Day, claim
from figures import Costs, number, ratio, row, spread
from runtime import Function, Invocation
from settling import LATENCY_MS
from stack import Stack

NODE = Path(__file__).resolve().parent / "node"
BUNDLE = NODE / "node_modules/.cache/record-claim.cjs"
PEERS = {
    "Node": ["node", "--no-warnings", str(BUNDLE)],
    "Python": [sys.executable, "-m", "awslambdaric", "python/record_claim.handler"],
}
WARM_BATCHES = 10


def build_peers() -> None:
    if not (NODE / "node_modules").exists():
        subprocess.run(["npm", "install", "--silent", "--no-package-lock"], cwd=NODE, check=True)
    subprocess.run(["npm", "run", "--silent", "bundle"], cwd=NODE, check=True)


def give_peers_the_catalog(stack: Stack) -> None:
    catalog = json.dumps({mission: {"coins": 1, "daily": True} for mission in MISSIONS})
    stack.load("control", [{"pk": {"S": "PEER"}, "sk": {"S": "LIVE"}, "missions": {"S": catalog}}])


def ask(function: Function, work: Work, users: range) -> Invocation:
    invocation = function.invoke(work.event([FIRST_USER + n for n in users]))
    answer = json.dumps(invocation.answer)
    assert work.expected in answer and "errors" not in answer, (work.units, answer)
    return invocation


def beside_peers(name: str, ours: str, samples: list[float], peers: list[list[float]]) -> None:
    theirs = "; ".join(f"{peer}: {spread(it)}" for peer, it in zip(PEERS, peers, strict=True))
    row(name, ours, theirs, "; ".join(ratio(it, samples) for it in peers))


def cold_starts(binaries: Path, runs: int) -> None:
    """From starting the process to its first answer. The peers always record one claim."""
    with Stack(binaries) as stack:
        give_peers_the_catalog(stack)
        firsts: dict[str, Work] = {}
        for work in Callers(stack).work():
            firsts.setdefault(work.function, work)
        cases: list[tuple[Work, list[str] | None]] = [(it, None) for it in firsts.values()]
        cases += [(Work("record-claim", peer, claims), it) for peer, it in PEERS.items()]
        starts: list[list[Invocation]] = [[] for _ in cases]
        # The first round only fills the page cache.
        for run in range(runs + 1):
            for nth, (work, command) in enumerate(cases):
                user = run + (runs + 1) * nth * bool(command)
                with Function(stack, work.function, command) as function:
                    starts[nth].append(ask(function, work, range(user, user + 1)))
        stack.check_books(rewards=(runs + 1) * (1 + len(PEERS)), coins=0)
    ms = [[1000 * it.seconds for it in side[1:]] for side in starts]
    peaks = [[it.peak_mb for it in side[1:]] for side in starts]
    for name, times, peak in zip(firsts, ms, peaks, strict=False):
        ours = f"{spread(times)}, in {number(max(peak))} MB"
        beside_peers(f"Cold start of `{name}`, ms", ours, times, ms[len(firsts) :])
    beside_peers("Peak MB of `record-claim`", spread(peaks[0]), peaks[0], peaks[len(firsts) :])


def cpu_per_claim(binaries: Path, per_run: int, runs: int) -> None:
    """One message in fifty comes twice, and as many are a second try for the same reward."""
    warm_up = 4  # Node's compiler needs some 5,000 claims.
    day = Day((runs + warm_up) * per_run // len(MISSIONS))
    bodies = day.claims()
    for place in range(200, len(bodies), 50):
        user = place // len(MISSIONS) - 60
        mission, second = day.claimed(user)[0]
        bodies[place] = bodies[place - 151]
        bodies[place - 25] = claim(FIRST_USER + user, mission, second + 1)
    samples, tables = [], []
    for command in (None, *PEERS.values(), [*PEERS["Node"], "--batched"]):
        with Stack(binaries) as stack, Function(stack, "record-claim", command) as function:
            give_peers_the_catalog(stack)
            parts = [bodies[first : first + per_run] for first in range(0, len(bodies), per_run)]
            cpu = [sum(it.cpu_seconds for it in function.consume(it)) / len(it) for it in parts]
            samples.append([1e6 * it for it in cpu[warm_up:]])
            tables.append([opened(item) for item in stack.items("wallets")])
    assert tables[0] and all(it == tables[0] for it in tables), "they stored different rewards"
    ours, *peers, batched = samples
    name = "CPU for 1,000 claims, ms"
    beside_peers(name, spread(ours), ours, peers)
    row(
        f"{name}, if Node batches too",
        spread(ours),
        f"Node: {spread(batched)}",
        ratio(batched, ours),
    )


def opened(item: Any) -> Any:
    return item | {"data": json.loads(item["data"]["S"])}


def warm_requests(binaries: Path, costs: Costs) -> None:
    """Each request is for another user, so no cached count is used."""
    with Stack(binaries) as stack:
        users = Day(WARM_BATCHES + 1, history_days=365)
        stack.load("wallets", (it for n in range(users.users) for it in users.history(n)))
        every_work = Callers(stack).work()
        # A stack that has never settled reads a user's whole history to find what is pending.
        with Function(stack, "plan-settlement") as plan:
            plan.invoke({"run": {"id": "bench", "started_at": now(), "request": {}}})
        stack.slow_down(LATENCY_MS)
        for work in every_work:
            first, *rest = (range(n * work.batch, (n + 1) * work.batch) for n in range(users.users))
            with Function(stack, work.function) as function:
                ask(function, work, first)
                stack.take_bill()
                calls = [ask(function, work, batch) for batch in rest]
            costs.add(work.units, WARM_BATCHES * work.batch, stack.take_bill(), calls)
        stack.slow_down(0)
        assert not stack.gohobi("audit").answer["findings"]
