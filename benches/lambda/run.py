"""Benchmarks the functions and the commands on a fast stand-in for AWS, and prints Markdown.

Needs Linux, Node, the packages in requirements.txt, and release builds of the whole workspace.
Every case checks its answers. The stand-in shares the machine, and speaks plain HTTP.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import commands
import growth
import serving
import settling
from figures import Costs, heading


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binaries", type=Path, required=True, metavar="DIR")
    parser.add_argument("--quick", action="store_true", help="small inputs and few runs")
    parser.add_argument("cases", nargs="*", help="by default, all of them")
    options = parser.parse_args()
    binaries, costs = options.binaries.resolve(), Costs()

    def size(full: int, quick: int) -> int:
        return quick if options.quick else full

    cases: dict[str, Callable[[], None]] = {
        "cold": lambda: serving.cold_starts(binaries, runs=size(11, 3)),
        "cpu": lambda: serving.cpu_per_claim(binaries, per_run=size(1500, 300), runs=size(5, 2)),
        "writes": lambda: settling.write_units(binaries, users=size(50, 10)),
        "day": lambda: settling.large_day(binaries, users=size(333_334, 3334)),
        "shard": lambda: settling.one_shard(binaries, size(33_334, 1000), costs),
        "report": lambda: settling.large_report(binaries, rows=size(100_000_000, 100_000)),
        "views": lambda: settling.one_busy_user(binaries, views=size(1_000_000, 10_000)),
        "commands": lambda: commands.commands(binaries, users=size(10_000, 300), runs=size(3, 1)),
        "graphql": lambda: growth.operations(binaries, runs=size(11, 3)),
        "queues": lambda: growth.queues(binaries, count=size(5000, 1000), runs=size(3, 1)),
        "requests": lambda: serving.warm_requests(binaries, costs),
    }
    if not set(options.cases) <= set(cases):
        parser.error(f"the cases are {', '.join(cases)}")
    serving.build_peers()
    heading("Work", "Gohobi", "Beside", "Ratio")
    for name in options.cases or cases:
        cases[name]()
    if costs.rows:
        costs.print()


if __name__ == "__main__":
    main()
