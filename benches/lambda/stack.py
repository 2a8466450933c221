"""A stack on the stand-in: the template's tables, and the `gohobi` command aimed at them."""

import json
import os
import subprocess
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import yaml

REPOSITORY = Path(__file__).resolve().parents[2]
NAME = "bench"
BUCKET = f"{NAME}-000000000000-us-east-1"
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def read_template() -> Any:
    """Every scalar comes as text, and `!Sub` as its argument."""
    text = (REPOSITORY / "infra/template.yaml").read_text()
    return yaml.load(text.replace("${AWS::StackName}", NAME), yaml.BaseLoader)


TEMPLATE = read_template()


def resources(kind: str) -> list[Any]:
    return [it["Properties"] for it in TEMPLATE["Resources"].values() if it["Type"] == kind]


def peak_mb(pid: int) -> float:
    """Read from /proc, since `ru_maxrss` counts the memory of the parent too."""
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


@dataclass
class Command:
    answer: Any
    seconds: float
    peak_mb: float


class Stack(ExitStack):
    def __init__(self, binaries: Path) -> None:
        super().__init__()
        self.binaries = binaries

    def __enter__(self) -> Self:
        pipe = subprocess.PIPE
        server = subprocess.Popen([self.binaries / "bench-aws"], stdin=pipe, stdout=pipe, text=True)
        assert self.enter_context(server).stdout and server.stdout
        self.url = f"http://{server.stdout.readline().strip()}"
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        # Nothing else is inherited, so no real credentials, profile or proxy can be used.
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": self.url,
            "SAM_CLI_TELEMETRY": "0",
            "GOHOBI_STACK": NAME,
        }
        for table in resources("AWS::DynamoDB::Table"):
            self.call("DynamoDB.CreateTable", **table)
        return self

    def call(self, target: str, **request: Any) -> Any:
        body, headers = json.dumps(request).encode(), {"x-amz-target": target}
        with LOOPBACK.open(urllib.request.Request(self.url, body, headers)) as reply:
            return json.load(reply)

    def put_object(self, path: str, body: bytes) -> str:
        url = f"{self.url}/{path}"
        LOOPBACK.open(urllib.request.Request(url, body, method="PUT")).close()
        return url

    def get_object(self, path: str) -> Any:
        with LOOPBACK.open(f"{self.url}/{path}") as reply:
            return json.load(reply)

    def load(self, table: str, items: Iterable[Any]) -> None:
        writes = ({"PutRequest": {"Item": item}} for item in items)
        while batch := list(islice(writes, 2000)):
            self.call("DynamoDB.BatchWriteItem", RequestItems={f"{NAME}-{table}": batch})

    def items(self, table: str) -> list[Any]:
        items, start = [], dict[str, Any]()
        while True:
            page = self.call("DynamoDB.Scan", TableName=f"{NAME}-{table}", **start)
            items += page["Items"]
            if "LastEvaluatedKey" not in page:
                return items
            start = {"ExclusiveStartKey": page["LastEvaluatedKey"]}

    def drain(self, queue: str) -> list[str]:
        reply = self.call("AmazonSQS.ReceiveMessage", QueueUrl=f"{NAME}-{queue}")
        return [message["Body"] for message in reply["Messages"]]

    def slow_down(self, ms: int, one_call_at_a_time: bool = False) -> None:
        self.call("Bench.SetLatency", ms=ms, one_call_at_a_time=one_call_at_a_time)

    def take_bill(self) -> Counter[str]:
        """What has been counted since the last time."""
        return Counter(self.call("Bench.TakeBill"))

    def file(self, name: str, lines: Iterable[str]) -> str:
        path = self.folder / name
        path.write_text("".join(f"{line}\n" for line in lines))
        return str(path)

    def configure(self, text: str) -> None:
        self.gohobi("config", "push", self.file("gohobi.toml", [text]))

    def gohobi(self, *arguments: str, meanwhile: Callable[[Self], None] | None = None) -> Command:
        command, peak = [str(self.binaries / "gohobi"), "--json", *arguments], 0.0
        with tempfile.TemporaryFile() as output:
            started = time.perf_counter()
            process = subprocess.Popen(command, env=self.environment, stdout=output)
            self.callback(process.kill)
            while process.poll() is None:
                with suppress(IndexError):  # It has just ended.
                    peak = peak_mb(process.pid)
                if meanwhile:
                    meanwhile(self)
                time.sleep(0.001)
            seconds = time.perf_counter() - started
            output.seek(0)
            assert process.returncode == 0, (arguments, output.read(2000))
            return Command(json.load(output), seconds, peak)

    def check_books(self, rewards: int, coins: int) -> None:
        audit = self.gohobi("audit").answer
        assert (audit["rewards"], audit["coins"], audit["findings"]) == (rewards, coins, []), audit
