#!/usr/bin/env python3
"""Times `gohobi reconcile` beside Polars and DuckDB, and prints a Markdown table.

Run it with a Python that has requirements.txt. The three take turns on the same cached files, and
must write the same rows. The first run generates 7 GB under .local/.
"""

import argparse
import hashlib
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import generate

HERE = Path(__file__).resolve().parent
DATA = HERE.parents[1] / ".local" / "bench" / "reconcile"


@dataclass
class Contender:
    name: str
    command: list[str | Path]
    seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)
    peak_mb: float = 0

    def run(self, out: Path) -> None:
        out.unlink(missing_ok=True)
        started = time.perf_counter()
        process = subprocess.Popen([*self.command, out], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        self.seconds.append(time.perf_counter() - started)
        if status != 0:
            sys.exit(f"{self.name} failed")
        self.cpu_seconds.append(usage.ru_utime + usage.ru_stime)
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        self.peak_mb = max(self.peak_mb, peak_bytes / 1e6)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def __str__(self) -> str:
        spread = f"{min(self.seconds):.2f} to {max(self.seconds):.2f}"
        cpu = statistics.median(self.cpu_seconds)
        return f"{self.median:.2f} s ({spread}), CPU {cpu:.2f} s, {self.peak_mb:.0f} MB"


def digest(result: Path) -> int:
    """The same for the same rows in any order."""
    with result.open("rb") as rows:
        return sum(int.from_bytes(hashlib.blake2s(row).digest(), "big") for row in rows)


def compare(gohobi: Path, claims: Path, report: Path, runs: int) -> str:
    ours = Contender(
        "Gohobi", [gohobi, "reconcile", "--claims", claims, "--report", report, "--out"]
    )
    peers = [
        Contender(name, [sys.executable, HERE / f"with_{name.lower()}.py", claims, report])
        for name in ("Polars", "DuckDB")
    ]
    with report.open("rb") as file:  # Into the page cache.
        while file.read(1 << 20):
            pass
    for _ in range(runs):
        for contender in (ours, *peers):
            contender.run(DATA / f"{contender.name}.csv")
    for peer in peers:
        if digest(DATA / f"{peer.name}.csv") != digest(DATA / "Gohobi.csv"):
            sys.exit(f"{peer.name} and Gohobi disagree: see {DATA}")
    best = min(peers, key=lambda peer: peer.median)
    return (
        f"{ours} | {'; '.join(f'{peer.name} {peer}' for peer in peers)} | "
        f"{best.median / ours.median:.1f}x the speed of {best.name}, "
        f"{ours.peak_mb / best.peak_mb:.0%} of its memory"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gohobi", type=Path, required=True, help="a release build")
    parser.add_argument("--claims", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()

    kinds = ["numeric", "uuid"]
    # In other processes, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(len(kinds)) as pool:
        days = list(pool.map(partial(generate.day, DATA, options.claims), kinds))
    print("| Work | Gohobi | Beside | Ratio |\n| --- | --- | --- | --- |")
    for ids, day in zip(kinds, days, strict=True):
        for packing, report in (("plain", day.report), ("gzip", day.gzip_report)):
            work = (
                f"Reconcile {10 * options.claims:,} rows and {options.claims:,} claims, "
                f"{ids} ids, {packing} ({report.stat().st_size / 1e9:.2f} GB)"
            )
            figures = compare(options.gohobi.resolve(), day.claims, report, options.runs)
            print(f"| {work} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
