"""A made-up business day in Tokyo: claims, ad reports, and the users' earlier days."""

import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import cache
from typing import Any

from stack import Stack

TOKYO = timezone(timedelta(hours=9))
# The latest day whose reports are final, whatever the hour.
DATE = datetime.now(TOKYO).date() - timedelta(days=2)
UTC_DATES = [DATE - timedelta(days=1), DATE]
MIDNIGHT = int(datetime.combine(DATE, time(), TOKYO).timestamp())
DAY_SECONDS = 86_400
# The default catalog's daily missions. Each pays one coin.
MISSIONS = ["open_app", "check_feature", "view_new_items"]
# Ids are as long as a UUID, and decimal so that a user's shard is a remainder.
FIRST_USER = 10**35
REPORT_HEADER = b"user,time\n"


@dataclass
class Day:
    """Each user claims every daily mission, and did so on each of `history_days` before."""

    users: int
    shards: int = 10
    history_days: int = 0
    coins_expire: bool = False
    # One user in this many has no views, and is not paid.
    cheat_every: int | None = None

    @property
    def rewards(self) -> int:
        return self.users * len(MISSIONS)

    def is_honest(self, number: int) -> bool:
        return not self.cheat_every or number % self.cheat_every > 0

    def claimed(self, number: int) -> list[tuple[str, int]]:
        first = MIDNIGHT + 60 + number * 7919 % (DAY_SECONDS - 1000)
        return [(mission, first + 300 * nth) for nth, mission in enumerate(MISSIONS)]

    def claims(self) -> list[str]:
        return [
            claim(FIRST_USER + number, mission, second)
            for number in range(self.users)
            for mission, second in self.claimed(number)
        ]

    def views(self) -> Iterator[tuple[int, int]]:
        for number in filter(self.is_honest, range(self.users)):
            for _, second in self.claimed(number):
                yield FIRST_USER + number, second - 30

    def set_up(self, stack: Stack, more_views: list[tuple[int, int]] | None = None) -> None:
        """Stores everything but the day's claims."""
        stack.configure(f"""
            [rewards]
            shards = {self.shards}
            {"expiry_months = 12" if self.coins_expire else ""}
            [[sources]]
            name = "network"
            kind = "csv"
            url = "s3://ads/{{date}}.csv.gz"
            columns = {{ user_id = "user", time = "time" }}
        """)
        views = [*self.views(), *(more_views or [])]
        for utc_date in UTC_DATES:
            publish(stack, utc_date, report(views, utc_date))
        if self.history_days:
            stack.load("wallets", (it for n in range(self.users) for it in self.history(n)))

    def pending(self) -> Iterator[Any]:
        """The items that `record-claim` makes of the claims."""
        for number in range(self.users):
            user = FIRST_USER + number
            for mission, second in self.claimed(number):
                item = self.reward(user, mission, DATE, second, '"pending"')
                yield item | {"pending": {"S": f"{DATE}#{user % self.shards}"}}

    def history(self, number: int) -> Iterator[Any]:
        user, views = FIRST_USER + number, []
        for days_ago in range(self.history_days, 0, -1):
            day = DATE - timedelta(days=days_ago)
            for mission, second in self.claimed(number):
                second -= days_ago * DAY_SECONDS
                views.append(second - 30)
                payment = f'"coins":1,"posted_at":"{day + timedelta(days=1)}T09:00:00.123456789Z"'
                payment += f',"day":"{day}","proof":{{"view":{views[-1]}}}'
                yield self.reward(user, mission, day, second, f'{{"confirmed":{{{payment}}}}}')
        yield self.wallet(user, views)

    def wallet(self, user: int, views: list[int]) -> Any:
        wallet = {"user": str(user), "recent_views": views[:-17:-1], "lag_days": 0}
        if not self.coins_expire:
            return stored(user, "wallet", compact(wallet | {"lots": [{"coins": len(views)}]}))
        # Each month's coins are a lot of their own, which makes the wallet as large as it gets.
        months = [views[first : first + 90] for first in range(0, len(views), 90)]
        expiries = [month[-1] + 400 * DAY_SECONDS for month in months]
        lots = [
            {"coins": len(month), "expires_at": f"{datetime.fromtimestamp(at, UTC):%FT%TZ}"}
            for month, at in zip(months, expiries, strict=True)
        ]
        chore = {"chore": {"S": str(user % 10)}, "chore_due": {"N": str(expiries[0])}}
        return stored(user, "wallet", compact(wallet | {"lots": lots})) | chore

    def reward(self, user: int, mission: str, day: date, second: int, state: str) -> Any:
        data = (
            f'{{"user":"{user}","mission":"{mission}","period":"{day}","state":{state},'
            f'"attempts":[{{"at":{second},"day":"{day}","coins":1}}],'
            f'"platform":"ios","shard":{user % self.shards}}}'
        )
        return stored(user, f"{day}#reward#{mission}", data)

    def check_settled(self, stack: Stack) -> None:
        earlier = self.rewards * self.history_days
        paid = sum(map(self.is_honest, range(self.users))) * len(MISSIONS)
        stack.check_books(rewards=earlier + self.rewards, coins=earlier + paid)
        left = stack.call("DynamoDB.Scan", TableName="bench-wallets", IndexName="pending")
        assert not left["Items"], "rewards are still pending"


def claim(user: int, mission: str, second: int) -> str:
    fields = {"user_id": str(user), "mission_id": mission, "platform": "ios"}
    return json.dumps(fields | {"acquired_at": datetime.fromtimestamp(second, TOKYO).isoformat()})


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def stored(user: int, sk: str, data: str) -> Any:
    texts = {"pk": {"S": str(user)}, "sk": {"S": sk}, "data": {"S": data}}
    return texts | {"version": {"N": "1"}, "fmt": {"N": "1"}}


def utc_start(utc_date: date) -> int:
    return int(datetime.combine(utc_date, time(), UTC).timestamp())


@cache
def utc_text(second: int) -> str:
    return f"{datetime.fromtimestamp(second, UTC):%F %T}"


def report(views: list[tuple[int, int]], utc_date: date) -> bytes:
    """One UTC day's rows, as a gzip member."""
    day = range(utc_start(utc_date), utc_start(utc_date) + DAY_SECONDS)
    rows = "".join(f"{user},{utc_text(second)}\n" for user, second in views if second in day)
    return gzip.compress(rows.encode(), compresslevel=1)


def publish(stack: Stack, utc_date: date, rows: bytes) -> None:
    stack.put_object(f"ads/{utc_date}.csv.gz", gzip.compress(REPORT_HEADER) + rows)
