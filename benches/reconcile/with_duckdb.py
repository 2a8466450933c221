"""The job in DuckDB: with_duckdb.py CLAIMS REPORT OUT

It has an easier rule than Gohobi's: a reward keeps only its first attempt, and no row is checked.
"""

import sys

import duckdb

REWARDS = """
CREATE TABLE rewards AS
WITH claims AS (
    SELECT user_id, mission_id, epoch(acquired_at)::BIGINT AS second
    FROM read_ndjson($claims,
        columns = {user_id: 'VARCHAR', mission_id: 'VARCHAR', acquired_at: 'TIMESTAMPTZ'})
), firsts AS (
    SELECT user_id, mission_id, min(second) AS second,
        CASE WHEN mission_id NOT IN ('purchase_10', 'cheer_10')
            THEN (claims.second + 32400) // 86400 END AS day
    FROM claims GROUP BY user_id, mission_id, day
)
SELECT *, row_number() OVER (PARTITION BY user_id ORDER BY second, mission_id) AS turn FROM firsts
"""

VIEWS = """
CREATE TABLE views AS
SELECT "User ID" AS user_id, list(epoch_ms("Date") // 1000) AS seconds
FROM read_csv($report, header = true, types = {'Date': 'TIMESTAMP', 'User ID': 'VARCHAR'})
WHERE "Ad Format" = 'REWARD' AND "User ID" IN (SELECT user_id FROM rewards)
GROUP BY ALL
"""

# Every user's first reward takes its view, then every user's second, and so on.
RESULT = """
COPY (
    WITH RECURSIVE windows AS MATERIALIZED (
        SELECT rewards.*,
            list_filter(seconds, lambda s: s BETWEEN second - 3600 AND second + 300) AS near
        FROM rewards LEFT JOIN views USING (user_id)
    ), turns AS (
        SELECT *, list_min(near) AS viewed, coalesce(list_min(near), 0) AS spent
        FROM windows WHERE turn = 1
        UNION ALL
        SELECT w.*, list_min(list_filter(w.near, lambda s: s > t.spent)) AS taken,
            coalesce(taken, t.spent)
        FROM turns t JOIN windows w ON w.user_id = t.user_id AND w.turn = t.turn + 1
    )
    SELECT user_id, mission_id,
        if(viewed IS NULL, 'SKIPPED', 'CONFIRMED') AS status,
        CASE WHEN viewed IS NOT NULL THEN NULL WHEN near IS NULL THEN 'no_views'
            WHEN len(near) = 0 THEN 'outside_window' ELSE 'views_spent' END AS reason,
        coalesce((DATE '1970-01-01' + day::INTEGER)::VARCHAR, 'once') AS period,
        epoch_ms((second + 32400) * 1000) AS acquired_at,
        epoch_ms((viewed + 32400) * 1000) AS viewed_at
    FROM turns
) TO $out (FORMAT csv, TIMESTAMPFORMAT '%Y-%m-%dT%H:%M:%S+09:00')
"""


def main(claims: str, report: str, out: str) -> None:
    database = duckdb.connect(config={"preserve_insertion_order": False})
    database.execute(REWARDS, {"claims": claims})
    database.execute(VIEWS, {"report": report})
    database.execute(RESULT, {"out": out})


if __name__ == "__main__":
    main(*sys.argv[1:])
