"""Lints the template under each setting of the switches, and synthesises the CDK app."""

import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from stack import CODE_URI, DUMMY_ACCOUNT, free_port

ROOT = Path(__file__).resolve().parents[2]
TEMPLATE = (ROOT / "infra/template.yaml").read_text()
SWITCHES = ("Rewards", "Missions", "Notifications")


def lint_switches(scratch: Path) -> None:
    files = []
    for number, states in enumerate(itertools.product(("on", "off"), repeat=len(SWITCHES))):
        deployment = {
            "template-file-path": str(ROOT / "infra/template.yaml"),
            "parameters": dict(zip(SWITCHES, states, strict=True)),
        }
        files.append(scratch / f"deployment-{number}.json")
        files[-1].write_text(json.dumps(deployment))
    templates = ["infra/template.yaml", "examples/cheer-count/template.yaml"]
    subprocess.run(["cfn-lint", *templates], cwd=ROOT, check=True)
    subprocess.run(["cfn-lint", "--deployment-files", *files], check=True)


def synthesise(scratch: Path) -> None:
    """Synthesis only hashes the functions' zips, so stand-ins spare it a cross build."""
    for name in CODE_URI.findall(TEMPLATE):
        (scratch / name).mkdir()
        with zipfile.ZipFile(scratch / name / "bootstrap.zip", "w") as archive:
            archive.writestr("bootstrap", name)
    offline = DUMMY_ACCOUNT | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}",
        "CDK_DISABLE_CLI_TELEMETRY": "true",
        "CDK_DISABLE_VERSION_CHECK": "true",
        "JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION": "true",
    }
    synth = ["cdk", "synth", "--quiet", "--no-lookups", "--output", str(scratch / "out")]
    command = [
        "npx",
        "--yes",
        "--package",
        "aws-cdk@2.1149.0",
        *synth,
        "--context",
        f"functions={scratch}",
    ]
    subprocess.run(command, cwd=ROOT / "infra/cdk", env=os.environ | offline, check=True)

    made = (scratch / "out/gohobi.template.json").read_text()
    declared = re.findall(r"^  (\w+):\n    Type: AWS::", TEMPLATE, re.MULTILINE)
    if set(json.loads(made)["Resources"]) != set(declared) or '"../' in made:
        sys.exit("the CDK app lost a resource, or left a local path in one")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        lint_switches(Path(scratch))
        synthesise(Path(scratch))
    print("The template lints under every switch, and the CDK app synthesises.")


if __name__ == "__main__":
    main()
