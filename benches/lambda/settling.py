"""Settlement through the real state machine and binaries. Each case ends with an audit."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from day import DATE, DAY_SECONDS, FIRST_USER, UTC_DATES, Day, publish, report, utc_start
from figures import Costs, number, ratio, row
from runtime import Function, Invocation
from stack import BUCKET, Stack
from workflow import Execution

LATENCY_MS = 10
TEXTBOOK_WRITE_UNITS = 11


def settle(stack: Stack, day: Day, one_call_at_a_time: bool = False) -> Execution:
    stack.slow_down(LATENCY_MS, one_call_at_a_time)
    execution = Execution(stack, {"date": str(DATE)})
    stack.slow_down(0)
    day.check_settled(stack)
    return execution


def load_and_settle(
    binaries: Path,
    day: Day,
    more_views: list[tuple[int, int]] | None = None,
    one_call_at_a_time: bool = False,
) -> Execution:
    with Stack(binaries) as stack:
        day.set_up(stack, more_views)
        stack.load("wallets", day.pending())
        return settle(stack, day, one_call_at_a_time)


def limits(name: str, invocations: list[Invocation]) -> None:
    longest = max(invocations, key=lambda it: it.seconds)
    fullest = max(invocations, key=lambda it: it.peak_mb)
    seconds, peak = number(longest.seconds), number(fullest.peak_mb)
    row(f"{name}, longest task, s", f"{seconds} ({longest.function})", "limit: 900", "")
    row(f"{name}, peak MB", f"{peak} ({fullest.function})", f"limit: {fullest.memory_mb:,}", "")


def write_units(binaries: Path, users: int) -> None:
    for kind, coins_expire in (("never expire", False), ("expire after a year", True)):
        name = f"Write units a reward, with a year of history, if coins {kind}"
        claim_and_settle(binaries, name, Day(users, history_days=365, coins_expire=coins_expire))


def claim_and_settle(binaries: Path, name: str, day: Day) -> None:
    with Stack(binaries) as stack, Function(stack, "record-claim") as function:
        day.set_up(stack)
        stack.take_bill()
        function.consume(day.claims())
        bill = stack.take_bill()
        # The other cases load these items directly.
        recorded = [item for item in stack.items("wallets") if "pending" in item]
        assert all(item in recorded for item in day.pending())
        bill += settle(stack, day).bill
    table, indexes = (bill[name] / day.rewards for name in ("write units", "index write units"))
    row(
        name,
        f"{table + indexes:.2f} ({indexes:.2f} on indexes)",
        f"textbook: {TEXTBOOK_WRITE_UNITS}",
        ratio([TEXTBOOK_WRITE_UNITS], [table + indexes]),
    )


def large_day(binaries: Path, users: int) -> None:
    day, sample = Day(users, cheat_every=49), Day(users // 100, cheat_every=49)
    # The sample does little but wait, so it shares the time.
    with ThreadPoolExecutor() as beside:
        in_turn = beside.submit(load_and_settle, binaries, sample, one_call_at_a_time=True)
        ours = load_and_settle(binaries, day)
    theirs = in_turn.result().seconds * day.rewards / sample.rewards
    name = f"Settling {day.rewards:,} rewards"
    peer = f"one call at a time, from {sample.rewards:,}: {number(theirs)}"
    row(f"{name}, s", number(ours.seconds), peer, ratio([theirs], [ours.seconds]))
    row(f"{name}, CPU s", number(sum(it.cpu_seconds for it in ours.invocations)), "", "")
    limits(name, ours.invocations)


def one_shard(binaries: Path, users: int, costs: Costs) -> None:
    """Each UTC day's report has ten rows a reward, and the days that settlement reads are full."""
    day = Day(users, shards=1, history_days=3)
    rows, start = 10 * day.rewards, utc_start(UTC_DATES[0])
    views = [(FIRST_USER + n % users, start + n * DAY_SECONDS // rows) for n in range(2 * rows)]
    execution = load_and_settle(binaries, day, views)
    tasks = [it for it in execution.invocations if it.function in ("reconcile", "confirm-coins")]
    limits(f"One shard of {day.rewards:,} rewards and {rows:,} rows a day", tasks)
    work = f"Rewards settled, in a shard of {day.rewards:,}"
    costs.add(work, day.rewards, execution.bill, execution.invocations)


def large_report(binaries: Path, rows: int) -> None:
    """Fetching is the one step that shards do not divide."""
    start, tenth = utc_start(DATE), rows // 10
    member = report([(FIRST_USER + n, start + n % DAY_SECONDS) for n in range(tenth)], DATE)
    run = {"id": "bench", "started_at": f"{DATE}T00:00:00Z", "request": {}}
    file = {"kind": "source", "source": "network", "utc_day": str(DATE)}
    fetches = []
    for copies in (10, 1):
        with Stack(binaries) as stack, Function(stack, "fetch-report") as function:
            Day(0, shards=100).set_up(stack)
            publish(stack, DATE, member * copies)
            fetches.append(function.invoke({"run": run, "file": file}))
            kept = stack.get_object(f"{BUCKET}/v1/sources/network/{DATE}/file.json")
            assert kept["rows"] == tenth * copies, kept
    times, peaks = [it.seconds for it in fetches], [it.peak_mb for it in fetches]
    cpu = [it.cpu_seconds for it in fetches]
    for unit, (large, small) in (("s", times), ("CPU s", cpu), ("peak MB", peaks)):
        name = f"Fetching a report of {rows:,} rows into 100 shards, {unit}"
        row(name, number(large), f"{tenth:,} rows: {number(small)}", ratio([large], [small]))


def one_busy_user(binaries: Path, views: int) -> None:
    def cpu_seconds(count: int) -> float:
        start = utc_start(DATE) - DAY_SECONDS // 2
        burst = [(FIRST_USER, start + n * DAY_SECONDS // count) for n in range(count)]
        return sum(it.cpu_seconds for it in load_and_settle(binaries, Day(1), burst).invocations)

    large, small = cpu_seconds(views), cpu_seconds(views // 10)
    name = f"Settling one user with {views:,} views, CPU s"
    row(name, number(large), f"{views // 10:,} views: {number(small)}", ratio([large], [small]))
