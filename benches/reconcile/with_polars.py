"""The job in Polars: with_polars.py CLAIMS REPORT OUT

It has an easier rule than Gohobi's: a reward keeps only its first attempt, and no row is checked.
"""

import sys

import polars as pl

ONCE = ["purchase_10", "cheer_10"]
BEFORE, AFTER = 3600, 300
ZONE = "Asia/Tokyo"


def local(second: pl.Expr) -> pl.Expr:
    return pl.from_epoch(second).dt.replace_time_zone("UTC").dt.convert_time_zone(ZONE)


def read_rewards(path: str) -> pl.DataFrame:
    schema = dict.fromkeys(["user_id", "mission_id", "acquired_at"], pl.String)
    at = pl.col("acquired_at").str.to_datetime("%Y-%m-%dT%H:%M:%S%:z").dt.epoch("s")
    day = local(pl.col("at")).dt.date()
    return (
        pl.scan_ndjson(path, schema=schema)
        .with_columns(at=at)
        .with_columns(day=pl.when(~pl.col("mission_id").is_in(ONCE)).then(day))
        .group_by("user_id", "mission_id", "day")
        .agg(pl.col("at").min())
        .collect(engine="streaming")
    )


def read_views(path: str, users: pl.DataFrame) -> pl.DataFrame:
    """A sorted key per view, of the user's number and the second."""
    second = pl.col("Date").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", cache=False).dt.epoch("s")
    return (
        pl.scan_csv(path, infer_schema=False)
        .filter(pl.col("Ad Format") == "REWARD")
        .join(users.lazy(), left_on="User ID", right_on="user_id")
        .select(key=pl.col("base") + second)
        .collect(engine="streaming")
        .select(pl.col("key").sort().unique(maintain_order=True))
    )


def match(rewards: pl.DataFrame, keys: pl.Series) -> pl.DataFrame:
    """Every user's first reward takes its view, then every user's second, and so on."""

    def place(key: pl.Series) -> pl.Series:
        return keys.search_sorted(key).cast(pl.Int64)

    rewards = rewards.sort("base", "at", "mission_id")
    base, key = rewards["base"], rewards["base"] + rewards["at"]
    row = pl.int_range(pl.len())
    is_first = pl.col("base").ne_missing(pl.col("base").shift())
    rewards = rewards.with_columns(
        start=place(key - BEFORE),
        end=place(key + AFTER + 1),
        has_views=place(base + 2**34) > place(base),
        turn=row - pl.when(is_first).then(row).forward_fill(),
        view=pl.lit(None, pl.Int64),
        unspent=pl.lit(0, pl.Int64),
    )
    for turn in range(rewards.select(pl.col("turn").max()).item() + 1):
        unspent = pl.when(is_first).then(0).otherwise(pl.col("unspent").shift())
        wanted = pl.max_horizontal("start", unspent)
        takes = (pl.col("turn") == turn) & (wanted < pl.col("end"))
        rewards = rewards.with_columns(
            view=pl.when(takes).then(wanted).otherwise("view"),
            unspent=pl.when(pl.col("turn") != turn)
            .then("unspent")
            .when(takes)
            .then(wanted + 1)
            .otherwise(unspent),
        )
    return rewards.with_columns(viewed=keys.gather(rewards["view"]) - base)


def main(claims: str, report: str, out: str) -> None:
    rewards = read_rewards(claims)
    users = rewards.select(pl.col("user_id").unique())
    users = users.with_columns(base=pl.int_range(pl.len()) * 2**34)
    matched = match(rewards.join(users, on="user_id"), read_views(report, users)["key"])
    paid = pl.col("view").is_not_null()
    matched.lazy().select(
        "user_id",
        "mission_id",
        status=pl.when(paid).then(pl.lit("CONFIRMED")).otherwise(pl.lit("SKIPPED")),
        reason=pl.when(paid)
        .then(None)
        .when(~pl.col("has_views"))
        .then(pl.lit("no_views"))
        .when(pl.col("start") == pl.col("end"))
        .then(pl.lit("outside_window"))
        .otherwise(pl.lit("views_spent")),
        period=pl.col("day").cast(pl.String).fill_null("once"),
        acquired_at=pl.from_epoch(pl.col("at") + 9 * 3600),
        viewed_at=pl.from_epoch(pl.col("viewed") + 9 * 3600),
    ).sink_csv(out, datetime_format="%Y-%m-%dT%H:%M:%S+09:00")


if __name__ == "__main__":
    main(*sys.argv[1:])
