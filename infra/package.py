"""Checks the built functions, and makes the release archive of them."""

import argparse
import io
import platform
import re
import struct
import sys
import tarfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TEMPLATE = (ROOT / "infra/template.yaml").read_text()
FUNCTIONS = re.findall(r"CodeUri: \.\./target/lambda/([\w-]+)/", TEMPLATE)
LAMBDA_GLIBC = (2, 34)
ELF_MACHINES = {"arm64": 183, "x86_64": 62}


def check(folder: Path, architecture: str) -> None:
    """A binary that needs a newer glibc than Lambda's passes every local test, and never starts."""
    newest = (0, 0)
    for name in FUNCTIONS:
        with zipfile.ZipFile(folder / name / "bootstrap.zip") as archive:
            binary = archive.read("bootstrap")
        if struct.unpack_from("<H", binary, 18)[0] != ELF_MACHINES[architecture]:
            sys.exit(f"{name} is not built for {architecture}")
        versions = re.findall(rb"\0GLIBC_(\d+)\.(\d+)", binary)
        needed = max(((int(major), int(minor)) for major, minor in versions), default=(0, 0))
        if needed > LAMBDA_GLIBC:
            sys.exit(f"{name} needs glibc {needed}, and Lambda has {LAMBDA_GLIBC}")
        newest = max(newest, needed)
    print(f"{len(FUNCTIONS)} {architecture} functions need glibc {newest[0]}.{newest[1]} at most")


def make_archive(gohobi: Path, functions: Path) -> Path:
    version = re.findall(r'^version = "(.+)"', (ROOT / "Cargo.toml").read_text(), re.MULTILINE)[0]
    name = f"gohobi-{version}-{platform.system().lower()}-{platform.machine()}"
    path = ROOT / "dist" / f"{name}.tar.gz"
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(gohobi, f"{name}/gohobi")
        shipped = ["LICENSE", "README.md", "gohobi.toml", "docs", "schemas", "statemachines"]
        for part in [*shipped, "examples/files"]:
            archive.add(ROOT / part, f"{name}/{part}")
        for part in ["stack.py", "requirements.txt"]:
            archive.add(ROOT / "tests/local" / part, f"{name}/local/{part}")
        for architecture in ELF_MACHINES:
            for function in FUNCTIONS:
                inside = f"{architecture}/{function}/bootstrap.zip"
                archive.add(functions / inside, f"{name}/functions/{inside}")
            text = TEMPLATE.replace("../target/lambda/", f"../functions/{architecture}/")
            template = text.replace("Default: arm64", f"Default: {architecture}").encode()
            entry = tarfile.TarInfo(f"{name}/infra/template-{architecture}.yaml")
            entry.size, entry.mtime = len(template), gohobi.stat().st_mtime
            archive.addfile(entry, io.BytesIO(template))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    checking = commands.add_parser("check")
    checking.add_argument("folder", type=Path)
    checking.add_argument("architecture", choices=ELF_MACHINES)
    archiving = commands.add_parser("archive")
    archiving.add_argument("gohobi", type=Path)
    archiving.add_argument("functions", type=Path, help="has a folder for each architecture")
    options = parser.parse_args()
    if options.command == "check":
        check(options.folder, options.architecture)
    else:
        print(make_archive(options.gohobi, options.functions))


if __name__ == "__main__":
    main()
