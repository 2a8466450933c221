"""Puts examples/cheer-count on the emulator, over a table where user 42 has 12 cheers and 7 has 3."""

import io
import os
import zipfile
from pathlib import Path

import boto3

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/cheer-count/cheer_count.py"
ENDPOINT = os.environ["AWS_ENDPOINT_URL"]

keys = {"user_id": "HASH", "cheer_id": "RANGE"}
table = boto3.resource("dynamodb", endpoint_url=ENDPOINT).create_table(
    TableName="cheers",
    BillingMode="PAY_PER_REQUEST",
    AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in keys],
    KeySchema=[{"AttributeName": name, "KeyType": kind} for name, kind in keys.items()],
)
for user, cheers in {"42": 12, "7": 3}.items():
    for cheer in range(cheers):
        table.put_item(Item={"user_id": user, "cheer_id": str(cheer)})

code = io.BytesIO()
with zipfile.ZipFile(code, "w") as archive:
    archive.write(EXAMPLE, EXAMPLE.name)
boto3.client("lambda", endpoint_url=ENDPOINT).create_function(
    FunctionName="cheer-count",
    Runtime="python3.13",
    Handler="cheer_count.handler",
    Role="arn:aws:iam::000000000000:role/cheer-count",
    Code={"ZipFile": code.getvalue()},
    Environment={"Variables": {"CHEERS_TABLE": table.name}},
    Timeout=30,
)
