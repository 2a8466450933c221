"""Runs a function's process behind a stand-in for the Lambda Runtime API."""

import json
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Self

from stack import BUCKET, NAME, TEMPLATE, Stack, peak_mb, resources

# Lambda gives a function one core at this size, and a smaller one its share of a core.
MB_PER_CORE = 1769
FUNCTIONS = {
    it["FunctionName"].removeprefix(f"{NAME}-"): TEMPLATE["Globals"]["Function"] | it
    for it in resources("AWS::Serverless::Function")
}


@dataclass
class Invocation:
    function: str
    answer: Any
    seconds: float
    cpu_seconds: float
    peak_mb: float

    @property
    def memory_mb(self) -> int:
        return int(FUNCTIONS[self.function]["MemorySize"])

    @property
    def gb_seconds(self) -> float:
        """With the CPU time stretched to the share of a core that the function would get."""
        stretch = max(MB_PER_CORE / self.memory_mb - 1, 0)
        return (self.seconds + self.cpu_seconds * stretch) * self.memory_mb / 1024


class RuntimeApi(ThreadingHTTPServer):
    def __init__(self, timeout_seconds: int) -> None:
        super().__init__(("127.0.0.1", 0), Exchange)
        self.timeout_seconds = timeout_seconds
        self.events = SimpleQueue[bytes]()
        self.replies = SimpleQueue[tuple[float, str, bytes]]()


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: RuntimeApi

    def handle(self) -> None:
        with suppress(ConnectionError):  # The function's process has been ended.
            super().handle()

    def do_GET(self) -> None:
        event = self.server.events.get()
        if not event:
            self.close_connection = True
            return
        deadline_ms = int((time.time() + self.server.timeout_seconds) * 1000)
        self.send_response_only(200)
        self.send_header("Lambda-Runtime-Aws-Request-Id", "1")
        self.send_header("Lambda-Runtime-Deadline-Ms", str(deadline_ms))
        self.send_header("Lambda-Runtime-Invoked-Function-Arn", "arn:aws:lambda:::function:any")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(event)))
        self.end_headers()
        self.wfile.write(event)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answered_at = time.perf_counter()
        self.wfile.write(b"HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n")
        self.server.replies.put((answered_at, self.path, body))


class Function:
    """One execution environment. The first invocation starts its process, and is timed from then."""

    def __init__(self, stack: Stack, name: str, command: list[str] | None = None) -> None:
        self.name, self.command = name, command or [str(stack.binaries / name)]
        self.api = RuntimeApi(int(FUNCTIONS[name]["Timeout"]))
        self.process: subprocess.Popen[bytes] | None = None
        self.cpu_seconds = 0.0
        self.environment = stack.environment | {
            "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{self.api.server_port}",
            "AWS_LAMBDA_FUNCTION_NAME": name,
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": FUNCTIONS[name]["MemorySize"],
            "AWS_LAMBDA_FUNCTION_VERSION": "1",
            "GOHOBI_BUCKET": BUCKET,
            "GOHOBI_CONFIG_CACHE_SECONDS": "20",
            "GOHOBI_REWARDS": "on",
            "GOHOBI_TIME_ZONE": "Asia/Tokyo",
        }

    def __enter__(self) -> Self:
        Thread(target=self.api.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.api.shutdown()
        if self.process:
            self.process.kill()
            self.process.wait()
        self.api.events.put(b"")
        self.api.server_close()

    def invoke(self, event: Any) -> Invocation:
        payload = json.dumps(event).encode()
        started = time.perf_counter()
        self.api.events.put(payload)
        process = self.process = self.process or subprocess.Popen(
            self.command, cwd=Path(__file__).parent, env=self.environment, stdout=subprocess.DEVNULL
        )
        answered_at, path, body = self.await_reply(process)
        assert path.endswith("/response"), f"{self.name} failed: {body!r}"
        # This is how Linux numbers the clock of another process's CPU time.
        before, self.cpu_seconds = self.cpu_seconds, time.clock_gettime(~process.pid << 3 | 2)
        times = answered_at - started, self.cpu_seconds - before
        done = Invocation(self.name, json.loads(body), *times, peak_mb(process.pid))
        assert done.seconds < self.api.timeout_seconds, f"{self.name} would have timed out"
        assert done.peak_mb < done.memory_mb, f"{self.name} would have run out of memory"
        return done

    def await_reply(self, process: subprocess.Popen[bytes]) -> tuple[float, str, bytes]:
        while True:
            try:
                return self.api.replies.get(timeout=1)
            except Empty:
                assert process.poll() is None, f"{self.name} ended"

    def consume(self, bodies: list[str]) -> list[Invocation]:
        """Delivers messages in batches of 100."""
        batches = (bodies[first : first + 100] for first in range(0, len(bodies), 100))
        invocations = [self.invoke(sqs_event(batch)) for batch in batches]
        assert all(it.answer == {"batchItemFailures": []} for it in invocations)
        return invocations


def sqs_event(bodies: list[str]) -> Any:
    envelope = {
        "receiptHandle": "AQEB" + "x" * 400,
        "attributes": {"ApproximateReceiveCount": "1", "SentTimestamp": "1796862600000"},
        "messageAttributes": {},
        "eventSource": "aws:sqs",
        "eventSourceARN": f"arn:aws:sqs:us-east-1:000000000000:{NAME}-queue",
        "awsRegion": "us-east-1",
    }
    records = [envelope | {"messageId": str(n), "body": body} for n, body in enumerate(bodies)]
    return {"Records": records}
