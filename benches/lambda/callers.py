"""What the request-serving functions are asked, and how to tell that they did the work."""

import base64
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import jwt
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from day import FIRST_USER, MIDNIGHT, claim
from runtime import sqs_event
from stack import REPOSITORY, Stack

LISTING = """{
  missions { id title rewardCoins targetCount ... on OwnMission { currentCount status } }
  wallet { coins pendingCoins }
}"""
CLAIM = 'mutation { claimReward(missionId: "open_app") { status } }'
CONVERSION = 'mutation { convertCoins(coins: 1, idempotencyKey: "first") { points } }'
HISTORY = "{ wallet { history { lines { kind coins at } } } }"


@dataclass
class Work:
    function: str
    # What a thousand of are billed, in the table of costs.
    units: str
    # An event for these users, one unit each.
    event: Callable[[list[int]], Any]
    batch: int = 1
    # A part of every good answer.
    expected: str = '"batchItemFailures": []'


def sample(function: str) -> Any:
    return json.loads((REPOSITORY / f"events/{function}.json").read_text())


def now() -> str:
    return datetime.now(UTC).isoformat()


def catalog(missions: int) -> str:
    """Daily missions that one record of `open_app` completes."""
    mission = "[[missions]]\nid = 'm{}'\ntitle = 'Go'\ncoins = 1\ncount.daily.action = 'open_app'\n"
    return "".join(map(mission.format, range(missions)))


def messages(function: str, fields: Callable[[int], Any]) -> Callable[[list[int]], Any]:
    """Events whose messages are the function's sample, with some fields replaced."""
    body = json.loads(sample(function)["Records"][0]["body"])
    return lambda users: sqs_event([json.dumps(body | fields(user)) for user in users])


log_records = messages("record-progress", lambda it: {"user_id": str(it), "occurred_at": now()})


def claims(users: list[int]) -> Any:
    return sqs_event([claim(user, "open_app", MIDNIGHT) for user in users])


class Callers:
    """Plays AdMob and the app's sign-in service, whose public keys the stand-in serves."""

    def __init__(self, stack: Stack) -> None:
        self.admob_key = ec.generate_private_key(ec.SECP256R1())
        self.sign_in_key = rsa.generate_private_key(65537, 2048)
        der = self.admob_key.public_key().public_bytes(
            serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        admob = {"keyId": 1, "base64": base64.b64encode(der).decode()}
        jwk = jwt.algorithms.RSAAlgorithm.to_jwk(self.sign_in_key.public_key(), as_dict=True)
        admob_url, sign_in_url = (
            stack.put_object(f"keys/{name}", json.dumps({"keys": [key]}).encode())
            for name, key in (("admob", admob), ("sign-in", jwk | {"kid": "1", "alg": "RS256"}))
        )
        # The whole default file, so that a cold start reads a configuration of a real size.
        stack.configure(f"""{(REPOSITORY / "gohobi.toml").read_text()}
            [api.sign_in]
            issuer = "https://accounts.example.com"
            audiences = ["app"]
            keys_url = "{sign_in_url}"
            [[sources]]
            name = "admob"
            kind = "admob"
            ad_units = ["555"]
            endpoint = "{admob_url}"
        """)

    def callback(self, users: list[int]) -> Any:
        query = f"ad_network=1&ad_unit=555&timestamp={int(time.time() * 1000)}"
        query += f"&transaction_id={users[0]:032x}&user_id={users[0]}"
        signature = self.admob_key.sign(query.encode(), ec.ECDSA(hashes.SHA256()))
        query += f"&signature={base64.urlsafe_b64encode(signature).decode().rstrip('=')}&key_id=1"
        return sample("admob-callback") | {"rawQueryString": query}

    def graphql(self, query: str) -> Callable[[list[int]], Any]:
        def event(users: list[int]) -> Any:
            issued = {"iss": "https://accounts.example.com", "aud": "app", "sub": str(users[0])}
            claims = issued | {"exp": int(time.time()) + 3600}
            token = jwt.encode(claims, self.sign_in_key, "RS256", {"kid": "1"})
            request = sample("api") | {"body": json.dumps({"query": query})}
            request["headers"]["authorization"] = f"Bearer {token}"
            return request

        return event

    def work(self) -> list[Work]:
        """In an order that one user can follow: the mission is done before it is claimed."""
        seen = messages("update-directory", lambda it: {"user_id": str(it), "updated_at": now()})
        created = messages(
            "take-event", lambda it: {"event_id": str(it - FIRST_USER), "created_at": now()}
        )
        return [
            Work("record-claim", "Claims recorded", claims, batch=100),
            Work("record-progress", "Log records counted", log_records, batch=10),
            Work("update-directory", "Directory records", seen, batch=100),
            Work("take-event", "Events taken", created, batch=10),
            Work("admob-callback", "AdMob callbacks", self.callback, expected="recorded"),
            Work("api", "Mission listings", self.graphql(LISTING), expected="ACHIEVED"),
            Work("api", "`claimReward` calls", self.graphql(CLAIM), expected="PENDING"),
            Work("api", "`convertCoins` calls", self.graphql(CONVERSION), expected="points"),
            Work("api", "History pages", self.graphql(HISTORY), expected="CONVERSION"),
        ]
