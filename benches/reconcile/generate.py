"""A seeded day: claims, and a MAX report with ten rows for each claim.

Users claim one to five missions. Most claims have a view shortly before them; some have none, or
one too early, and one in fifty is delivered twice. Four report rows in ten are rewarded ads, many
by users with no claim. Rows are unsorted, as in a real report.
"""

import gzip
import random
import shutil
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

SEED = 20261210
DAY_START = 1_796_828_400  # 2026-12-10T00:00:00+09:00
DAY = 86_400
JST = 9 * 3600
MISSIONS = ["open_app", "check_feature", "view_new_items", "purchase_10", "cheer_10"]
HEADER = (
    "Date,Ad Unit ID,Ad Unit Name,Waterfall,Ad Format,Placement,Country,Device Type,"
    "IDFA,IDFV,User ID,Network,Revenue,Ad placement,Custom Data\n"
)
REWARDED = '4f1c9a7be2d35a60,"Missions, rewarded",Default Waterfall,REWARD,missions'
OTHER_ADS = [
    "b07d52e8c1a94f33,Home banner,Default Waterfall,BANNER,home",
    "b07d52e8c1a94f33,Home banner,Default Waterfall,BANNER,search",
    "93ce60d1f7b8a245,After checkout,Default Waterfall,INTER,checkout",
]
NETWORKS = ["APPLOVIN_NETWORK", "ADMOB_BIDDING", "UNITY_BIDDING", "FACEBOOK_NETWORK"]

View = tuple[int, int]  # a user's place in the list of users, and a Unix second


@dataclass(frozen=True)
class Day:
    claims: Path
    report: Path
    gzip_report: Path


def day(folder: Path, claims: int, ids: str) -> Day:
    """Writes the files unless they are already there. `ids` is "numeric" or "uuid"."""
    folder = folder / f"{claims}-{ids}"
    files = Day(folder / "claims.jsonl", folder / "report.csv", folder / "report.csv.gz")
    if not files.gzip_report.exists():
        folder.mkdir(parents=True, exist_ok=True)
        rng = random.Random(SEED)
        if ids == "uuid":
            users = [new_uuid(rng) for _ in range(claims)]
        else:
            users = [str(number) for number in rng.sample(range(10**7, 10**9), claims)]
        views = write_claims(files.claims, rng, users, claims)
        write_report(files.report, rng, users, views, 10 * claims)
        compress(files.report, files.gzip_report)
    return files


def new_uuid(rng: random.Random) -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def write_claims(path: Path, rng: random.Random, users: list[str], count: int) -> list[View]:
    claims: list[tuple[int, int, str]] = []
    views: list[View] = []
    user = 0
    while len(claims) < count:
        second = DAY_START + rng.randrange(DAY - 7200)
        for mission in rng.sample(MISSIONS, rng.randint(1, 5)):
            second += rng.randrange(1400)
            claims += [(second, user, mission)] * (2 if rng.random() < 0.02 else 1)
            honesty = rng.random()
            if honesty < 0.93:
                views.append((user, second - (rng.randrange(20, 90) if honesty < 0.9 else 4000)))
        user += 1
    with path.open("w") as file:
        for second, user, mission in sorted(claims[:count]):
            at = time.strftime("%Y-%m-%dT%H:%M:%S+09:00", time.gmtime(second + JST))
            file.write(
                f'{{"user_id":"{users[user]}","mission_id":"{mission}","acquired_at":"{at}"}}\n'
            )
    return views


def write_report(
    path: Path, rng: random.Random, users: list[str], views: list[View], rows: int
) -> None:
    devices = [f"{new_uuid(rng) if rng.random() < 0.6 else ''},{new_uuid(rng)}" for _ in users]
    seconds = range(DAY_START - 4000, DAY_START + DAY)
    times = {second: time.strftime("%F %T", time.gmtime(second)) for second in seconds}
    endings = [
        f'{rng.choice(NETWORKS)},{rng.random() / 50:.6f},{rng.choice(["", "ad-7731"])},""\n'
        for _ in range(4096)
    ]
    planned: list[View | None] = [*views, *[None] * (rows - len(views))]
    rng.shuffle(planned)
    draw = rng.random
    with path.open("w") as file:
        file.write(HEADER)
        for view in planned:
            user, second = view or (int(draw() * len(users)), DAY_START + int(draw() * DAY))
            ad = REWARDED if view or draw() < 1 / 3 else OTHER_ADS[int(draw() * 3)]
            user_id = users[user] if view or draw() < 0.97 else ""
            file.write(
                f"{times[second]}.{int(draw() * 1000)},{ad},jp,PHONE,{devices[user]},"
                f"{user_id},{endings[int(draw() * 4096)]}"
            )


def compress(source: Path, target: Path) -> None:
    partial = target.with_suffix(".partial")
    with source.open("rb") as plain, gzip.open(partial, "wb", compresslevel=6) as packed:
        shutil.copyfileobj(plain, packed, 1 << 20)
    partial.rename(target)
