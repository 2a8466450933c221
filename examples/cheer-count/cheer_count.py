"""Counts a user's cheers for the cumulative mission `cheer_10`."""

import os
from typing import Any

import boto3

# Gohobi only needs to know that the target was reached, so a keen user costs no more than this.
ENOUGH = 1000

dynamodb = boto3.client("dynamodb")


def handler(event: dict[str, Any], _context: object) -> dict[str, int]:
    page = dynamodb.query(
        TableName=os.environ["CHEERS_TABLE"],
        KeyConditionExpression="user_id = :user",
        ExpressionAttributeValues={":user": {"S": event["user_id"]}},
        Select="COUNT",
        Limit=ENOUGH,
    )
    return {"count": page["Count"]}
