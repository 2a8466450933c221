"""`record-claim` with Powertools and boto3's low-level client, which is the quicker one.

It is spared a time zone database and a dead-letter client: a bad claim just fails.
"""

import json
import os
import time
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import Any

import boto3
from aws_lambda_powertools import Logger
from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    process_partial_response,
)
from botocore.config import Config

STACK = os.environ["GOHOBI_STACK"]
TOKYO = timezone(timedelta(hours=9))
SHARDS = 10
MAX_ATTEMPTS = 10

logger = Logger(service="record-claim")
processor = BatchProcessor(event_type=EventType.SQS)
dynamodb = boto3.client("dynamodb", config=Config(parameter_validation=False))


def read(table: str, pk: str, sk: str) -> Any:
    key = {"pk": {"S": pk}, "sk": {"S": sk}}
    return dynamodb.get_item(TableName=f"{STACK}-{table}", Key=key, ConsistentRead=True)["Item"]


@lru_cache(maxsize=1)
def catalog(_period: int) -> Any:
    return json.loads(read("control", "PEER", "LIVE")["missions"]["S"])


def write(reward: Any, sk: str, version: int) -> bool:
    item = {
        "pk": {"S": reward["user"]},
        "sk": {"S": sk},
        "data": {"S": json.dumps(reward, separators=(",", ":"))},
        "pending": {"S": f"{reward['attempts'][0]['day']}#{reward['shard']}"},
        "version": {"N": str(version + 1)},
        "fmt": {"N": "1"},
    }
    condition: dict[str, Any] = {"ConditionExpression": "attribute_not_exists(pk)"}
    if version:
        condition = {
            "ConditionExpression": "version = :read",
            "ExpressionAttributeValues": {":read": {"N": str(version)}},
        }
    try:
        dynamodb.put_item(TableName=f"{STACK}-wallets", Item=item, **condition)
    except dynamodb.exceptions.ConditionalCheckFailedException:
        return False
    return True


def record_claim(record: Any) -> None:
    claim = json.loads(record.body)
    user, mission = str(claim["user_id"]), catalog(int(time.time()) // 20)[claim["mission_id"]]
    at = datetime.fromisoformat(claim["acquired_at"]).astimezone(TOKYO)
    if at.timestamp() > time.time() + 3600:
        raise ValueError("acquired_at is in the future")
    attempt = {"at": int(at.timestamp()), "day": str(at.date()), "coins": mission["coins"]}
    reward = {
        "user": user,
        "mission": claim["mission_id"],
        "period": claim.get("period", attempt["day"]) if mission["daily"] else "once",
        "state": "pending",
        "attempts": [attempt],
        "platform": claim.get("platform"),
        "shard": int(user) % SHARDS,
    }
    sk, version = f"{reward['period']}#reward#{reward['mission']}", 0
    while not write(reward, sk, version):
        stored = read("wallets", user, sk)
        reward, version = json.loads(stored["data"]["S"]), int(stored["version"]["N"])
        is_known = any(it["at"] == attempt["at"] for it in reward["attempts"])
        if is_known or "confirmed" in reward["state"]:
            return
        attempts = sorted([*reward["attempts"], attempt], key=lambda it: it["at"])
        reward |= {"state": "pending", "attempts": attempts[-MAX_ATTEMPTS:]}


def handler(event: Any, context: Any) -> Any:
    logger.append_keys(request_id=context.aws_request_id)
    return process_partial_response(event, record_claim, processor, context)
