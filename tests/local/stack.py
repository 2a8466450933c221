"""Runs an AWS emulator, and deploys the real template on it, for as long as stdin stays open.

Prints {"endpoint": URL} once the emulator is up. Then each line of stdin is a JSON request that
gets one line of JSON back:

    {"deploy": {"Parameter": "value"}}    creates or updates the stack; gives its outputs
    {"template": null}                    gives the template with SAM's shorthands expanded
    {"roles": null}                       gives each function's IAM statements
    {"dump": null}                        gives every stored item and object
    {"restore": DUMP}                     stores them again
    {"logs": null}                        gives every line that the functions have logged

With --serve it deploys at once instead, and runs until it is stopped.
With GOHOBI_EMULATOR set to the address of a running emulator, that one is used instead.
"""

import argparse
import contextlib
import io
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boto3

CODE_URI = re.compile(r"(?<=CodeUri: )\S+/([\w-]+)/bootstrap\.zip")
DEFINITION_URI = re.compile(r"(?<=DefinitionUri: )\S+")
PATIENCE_S = 180
DUMMY_ACCOUNT = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "SAM_CLI_TELEMETRY": "0",
}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def ministack(function_endpoint: str | None, log: Path) -> Iterator[str]:
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as output:
        # Functions inherit all of this, and nothing else: no real credentials can reach them.
        environment = DUMMY_ACCOUNT | {
            "PATH": os.environ["PATH"],
            "HOME": scratch,
            "TMPDIR": scratch,
            "AWS_ENDPOINT_URL": function_endpoint or endpoint,
            "BIND_HOST": "127.0.0.1",
            "MINISTACK_HOST": "127.0.0.1",
            "GATEWAY_PORT": str(port),
            "IOT_MTLS_ENABLED": "0",
            "SFTP_ENABLED": "0",
            # Given a real Docker socket, it would remove other emulators' containers.
            "DOCKER_HOST": f"unix://{scratch}/no-docker",
        }
        command = [sys.executable, "-m", "ministack"]
        emulator = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        try:
            wait_until_ready(emulator, endpoint, log)
            yield endpoint
        finally:
            emulator.terminate()
            try:
                emulator.wait(10)
            except subprocess.TimeoutExpired:
                emulator.kill()


def wait_until_ready(emulator: subprocess.Popen[bytes], endpoint: str, log: Path) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + PATIENCE_S
    while emulator.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), direct.open(f"{endpoint}/_ministack/ready"):
            return
        time.sleep(0.05)
    sys.exit(f"the emulator did not start:\n{log.read_text()}")


def bootstrap_zip(binary: Path, embed: bool) -> bytes:
    """Zips a function. An emulator on this machine runs the binary where it lies, which is quicker."""
    entry = zipfile.ZipInfo("bootstrap")
    entry.external_attr = 0o100755 << 16
    body = binary.read_bytes() if embed else f'#!/bin/sh\nexec "{binary}"\n'.encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(entry, body, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


class Deployment:
    def __init__(self, endpoint: str, options: argparse.Namespace) -> None:
        self.name: str = options.name
        self.template_path: Path = options.template
        self.binaries: Path | None = options.binaries
        self.exists = False
        self.endpoint = endpoint
        self.session = boto3.Session("test", "test", region_name=DUMMY_ACCOUNT["AWS_REGION"])
        self.cloudformation = self.client("cloudformation")

    def client(self, service: str) -> Any:
        return self.session.client(service, endpoint_url=self.endpoint)

    def package(self) -> str:
        """Uploads what the template points at, as `sam package` does. Gives the result's URL."""
        s3, bucket = self.client("s3"), f"{self.name}-artifacts"
        s3.create_bucket(Bucket=bucket)

        def upload(key: str, body: bytes) -> str:
            s3.put_object(Bucket=bucket, Key=key, Body=body)
            return f"s3://{bucket}/{key}"

        def beside_template(found: re.Match[str]) -> bytes:
            return (self.template_path.parent / found[0]).read_bytes()

        def function(found: re.Match[str]) -> str:
            if self.binaries is None:
                return upload(f"{found[1]}.zip", beside_template(found))
            embed = "GOHOBI_EMULATOR" in os.environ
            return upload(f"{found[1]}.zip", bootstrap_zip(self.binaries / found[1], embed))

        def definition(found: re.Match[str]) -> str:
            return upload(Path(found[0]).name, beside_template(found))

        text = CODE_URI.sub(function, self.template_path.read_text())
        upload("template.yaml", DEFINITION_URI.sub(definition, text).encode())
        return f"{self.endpoint}/{bucket}/template.yaml"

    def deploy(self, parameters: dict[str, str]) -> dict[str, str]:
        api = self.cloudformation
        (api.update_stack if self.exists else api.create_stack)(
            StackName=self.name,
            TemplateURL=self.package(),
            Parameters=[{"ParameterKey": k, "ParameterValue": v} for k, v in parameters.items()],
            Capabilities=["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"],
        )
        self.exists = True
        deadline = time.monotonic() + PATIENCE_S
        while True:
            stack = api.describe_stacks(StackName=self.name)["Stacks"][0]
            if stack["StackStatus"] in ("CREATE_COMPLETE", "UPDATE_COMPLETE"):
                return {it["OutputKey"]: it["OutputValue"] for it in stack.get("Outputs", [])}
            if not stack["StackStatus"].endswith("IN_PROGRESS") or time.monotonic() > deadline:
                events = api.describe_stack_events(StackName=self.name)["StackEvents"]
                failures = [it for it in events if it["ResourceStatus"].endswith("FAILED")]
                sys.exit(f"the stack is {stack['StackStatus']}: {failures}")
            time.sleep(0.05)

    def template(self, _: None) -> Any:
        reply = self.cloudformation.get_template(StackName=self.name, TemplateStage="Processed")
        return reply["TemplateBody"]

    def roles(self, _: None) -> dict[str, list[Any]]:
        iam = self.client("iam")

        def documents(role: str) -> Iterator[Any]:
            for name in iam.list_role_policies(RoleName=role)["PolicyNames"]:
                yield iam.get_role_policy(RoleName=role, PolicyName=name)["PolicyDocument"]
            for attached in iam.list_attached_role_policies(RoleName=role)["AttachedPolicies"]:
                if ":aws:policy/" not in (arn := attached["PolicyArn"]):
                    version = iam.get_policy(PolicyArn=arn)["Policy"]["DefaultVersionId"]
                    found = iam.get_policy_version(PolicyArn=arn, VersionId=version)
                    yield found["PolicyVersion"]["Document"]

        return {
            function["FunctionName"].removeprefix(f"{self.name}-"): [
                statement
                for document in documents(function["Role"].split("/")[-1])
                for statement in document["Statement"]
            ]
            for function in self.client("lambda").list_functions()["Functions"]
            if function["Runtime"] == "provided.al2023"
        }

    def resources(self, kind: str) -> dict[str, str]:
        found = self.cloudformation.describe_stack_resources(StackName=self.name)["StackResources"]
        wanted = (it for it in found if it["ResourceType"] == kind)
        return {it["LogicalResourceId"]: it["PhysicalResourceId"] for it in wanted}

    def dump(self, _: None) -> dict[str, Any]:
        dynamodb, s3 = self.client("dynamodb"), self.client("s3")
        tables = self.resources("AWS::DynamoDB::Table")
        bucket = self.resources("AWS::S3::Bucket")["Reports"]
        keys = [it["Key"] for it in s3.list_objects_v2(Bucket=bucket).get("Contents", [])]
        return {
            "tables": {it: dynamodb.scan(TableName=name)["Items"] for it, name in tables.items()},
            "objects": {
                it: s3.get_object(Bucket=bucket, Key=it)["Body"].read().decode() for it in keys
            },
        }

    def restore(self, dump: dict[str, Any]) -> None:
        dynamodb, s3 = self.client("dynamodb"), self.client("s3")
        tables = self.resources("AWS::DynamoDB::Table")
        bucket = self.resources("AWS::S3::Bucket")["Reports"]
        for table, items in dump["tables"].items():
            for item in items:
                dynamodb.put_item(TableName=tables[table], Item=item)
        for key, text in dump["objects"].items():
            s3.put_object(Bucket=bucket, Key=key, Body=text.encode())

    def logs(self, _: None) -> list[str]:
        logs = self.client("logs")
        groups = [it["logGroupName"] for it in logs.describe_log_groups()["logGroups"]]
        return [
            event["message"]
            for group in groups
            if self.name in group
            for page in logs.get_paginator("filter_log_events").paginate(logGroupName=group)
            for event in page["events"]
        ]


def emulator_for(options: argparse.Namespace) -> contextlib.AbstractContextManager[str]:
    running = os.environ.get("GOHOBI_EMULATOR")
    if running is None:
        return ministack(options.function_endpoint, options.log)
    if urllib.parse.urlsplit(running).hostname not in ("127.0.0.1", "localhost"):
        sys.exit("GOHOBI_EMULATOR must be on this machine")
    return contextlib.nullcontext(running)


def serve(stack: Deployment, settings: Path) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    stack.deploy({})
    variables = DUMMY_ACCOUNT | {"AWS_ENDPOINT_URL": stack.endpoint, "GOHOBI_STACK": stack.name}
    exports = "".join(f"export {name}={value}\n" for name, value in variables.items())
    settings.write_text(f"unset AWS_PROFILE AWS_SESSION_TOKEN\n{exports}")
    with contextlib.suppress(KeyboardInterrupt):
        signal.pause()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", default="gohobi")
    parser.add_argument("--template", type=Path, required=True)
    parser.add_argument("--binaries", type=Path, help="run these instead of the template's zips")
    parser.add_argument("--function-endpoint", help="where functions send their AWS calls")
    parser.add_argument("--log", type=Path, default="emulator.log")
    parser.add_argument(
        "--serve", type=Path, metavar="FILE", help="write the shell's settings here"
    )
    options = parser.parse_args()

    with emulator_for(options) as endpoint:
        print(json.dumps({"endpoint": endpoint}), flush=True)
        stack = Deployment(endpoint, options)
        if options.serve:
            return serve(stack, options.serve)
        handlers: dict[str, Any] = {
            "deploy": stack.deploy,
            "template": stack.template,
            "roles": stack.roles,
            "dump": stack.dump,
            "restore": stack.restore,
            "logs": stack.logs,
        }
        for line in sys.stdin:
            [(request, argument)] = json.loads(line).items()
            print(json.dumps(handlers[request](argument)), flush=True)


if __name__ == "__main__":
    main()
