"""Prints Markdown tables. A spread is the median, with the lowest and the highest."""

from collections import Counter
from collections.abc import Iterable
from statistics import median

from runtime import Invocation


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def spread(samples: Iterable[float]) -> str:
    values = list(samples)
    if len(values) == 1:
        return number(values[0])
    return f"{number(median(values))} ({number(min(values))} to {number(max(values))})"


def ratio(larger: Iterable[float], smaller: Iterable[float]) -> str:
    return f"{median(larger) / median(smaller):.1f}x"


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


class Costs:
    """What AWS would bill for each kind of work, gathered for one table at the end."""

    def __init__(self) -> None:
        self.rows: dict[str, dict[str, float]] = {}

    def add(self, work: str, count: int, bill: Counter[str], calls: list[Invocation]) -> None:
        lambdas = {
            "invocations": len(calls),
            "GB-seconds": sum(it.gb_seconds for it in calls),
            "CPU ms": sum(1000 * it.cpu_seconds for it in calls),
        }
        self.rows[work] = {name: 1000 * it / count for name, it in {**bill, **lambdas}.items()}

    def print(self) -> None:
        columns = sorted({name for bill in self.rows.values() for name in bill}, key=str.lower)
        heading("For each 1,000", *columns)
        for work, bill in self.rows.items():
            row(work, *(number(bill[name]) if bill.get(name) else "" for name in columns))
