"""Real databases, and Google's own emulators, for the tests of missions.

    servers.py install    puts the database servers that are not on PATH into .local/servers
    servers.py NAME       runs postgres, mysql, firestore or pubsub for as long as stdin stays open

A server listens on loopback only, and its URL is printed once it does. Google's emulators cannot
be installed from here: without them nothing is printed, and the exit code is 3.
"""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from stack import PATIENCE_S, free_port

HOME = Path(__file__).resolve().parents[2] / ".local/servers"
IS_ROOT = os.geteuid() == 0
NOBODY = 65534
NO_EMULATORS = (
    "Google's Firestore and Pub/Sub emulators, or Java, were not found. "
    "Put gcloud on PATH, or set GOHOBI_GOOGLE_SDK to the Cloud SDK's folder."
)

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Database:
    programs: list[str]
    debian_packages: list[str]
    conda_package: str


DATABASES = {
    "postgres": Database(["postgres"], ["postgresql"], "postgresql"),
    "mysql": Database(["mariadbd", "mysqld"], ["mariadb-server-core"], "mysql-server"),
}


def run(command: Command, user: int | None = None) -> None:
    done = subprocess.run(command, check=False, capture_output=True, text=True, user=user, cwd="/")
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


def find(name: str) -> Path | None:
    folders = [
        *HOME.glob(f"{name}/bin"),
        *HOME.glob(f"{name}/usr/sbin"),
        *HOME.glob(f"{name}/usr/lib/postgresql/*/bin"),
        *os.get_exec_path(),
        # Debian keeps its servers off an ordinary user's PATH.
        *Path("/usr/lib/postgresql").glob("*/bin"),
        "/usr/sbin",
    ]
    path = os.pathsep.join(map(str, folders))
    found = (shutil.which(program, path=path) for program in DATABASES[name].programs)
    return next((Path(it).resolve() for it in found if it), None)


def unpack_from_debian(packages: list[str], prefix: Path) -> None:
    """Unpacks packages, and those they need that the system lacks. It takes no privileges."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory(dir=HOME) as draft:
        for folder in ("lists", "archives"):
            Path(scratch, folder, "partial").mkdir(parents=True)
        # Without the hooks, which would tidy the system's own cache.
        settings = Path(scratch, "apt.conf")
        settings.write_text(
            f'Dir::State::Lists "{scratch}/lists"; Dir::Cache "{scratch}"; Debug::NoLocking "1";\n'
            "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"
        )
        apt: Command = ["apt-get", "--config-file", settings, "--yes", "--no-install-recommends"]
        run([*apt, "update"])
        run([*apt, "install", "--download-only", "--reinstall", *packages])
        for package in Path(scratch, "archives").glob("*.deb"):
            run(["dpkg-deb", "--extract", package, Path(draft, "root")])
        Path(draft, "root").rename(prefix)


def install(name: str) -> Path:
    HOME.mkdir(parents=True, exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if found := find(name):
            return found
        print(f"Installing a {name} server into {HOME}", file=sys.stderr)
        if shutil.which("apt-get"):
            unpack_from_debian(DATABASES[name].debian_packages, HOME / name)
        elif conda := shutil.which("micromamba") or shutil.which("conda"):
            package = DATABASES[name].conda_package
            run([conda, "create", "--yes", "-p", HOME / name, "-c", "conda-forge", package])
        return find(name) or sys.exit(f"put a {name} server, or micromamba, on PATH")


def use_libraries_in(prefix: Path) -> None:
    folders = [*prefix.glob("usr/lib/*-linux-gnu"), *prefix.glob("lib/*-linux-gnu")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(map(str, folders))


@dataclass(frozen=True)
class Server:
    command: Command
    url: str
    user: int | None
    # What its log says once it takes connections.
    ready: str


def postgres(scratch: Path, port: int) -> Server:
    program, prefix, data = install("postgres"), HOME / "postgres", scratch / "data"
    user = NOBODY if IS_ROOT else None
    if IS_ROOT:
        # It refuses to run as root, and root's checkout may be closed to everyone else.
        os.chown(scratch, NOBODY, NOBODY)
        if program.is_relative_to(prefix):
            copy = shutil.copytree(prefix, scratch / "postgres", symlinks=True)
            program, prefix = copy / program.relative_to(prefix), copy
    use_libraries_in(prefix)
    options = ["--username=app", "--auth=trust", "--no-locale", "--encoding=UTF8", "--no-sync"]
    run([program.with_name("initdb"), *options, data], user)
    command: Command = [program, "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
    return Server(command, f"postgres://app@127.0.0.1:{port}/postgres", user, "ready to accept")


def mysql(scratch: Path, port: int) -> Server:
    program, data, setup = install("mysql"), scratch / "data", scratch / "setup.sql"
    use_libraries_in(HOME / "mysql")
    base: list[str | Path] = [program, "--no-defaults", f"--basedir={program.parents[1]}"]
    base += [f"--datadir={data}", f"--tmpdir={scratch}", *(["--user=root"] if IS_ROOT else [])]
    if program.name == "mariadbd":
        # It starts on an empty folder, as long as it is to have no table of accounts.
        data.mkdir()
        base += ["--skip-grant-tables", "--innodb-log-file-size=4M"]
    else:
        run([*base, "--initialize-insecure"])
        base += ["--mysqlx=OFF"]
    setup.write_text("CREATE DATABASE app;\n")
    base += ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={scratch}/socket"]
    url = f"mysql://root@127.0.0.1:{port}/app"
    return Server([*base, f"--init-file={setup}"], url, None, "ready for connections")


def google_emulators() -> tuple[Path, Path] | None:
    """The two jars. gcloud only shows where they are: run, it would call home."""
    gcloud = shutil.which("gcloud")
    sdk = os.environ.get("GOHOBI_GOOGLE_SDK") or (gcloud and Path(gcloud).resolve().parents[1])
    if not sdk or not shutil.which("java"):
        return None
    store = next(Path(sdk).glob("platform/cloud-firestore-emulator/*-emulator.jar"), None)
    topics = next(Path(sdk).glob("platform/pubsub-emulator/lib/*-all.jar"), None)
    return (store, topics) if store and topics else None


def java(arguments: Command, port: int, ready: str) -> Server:
    quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    command: Command = ["java", *quick, *arguments, "--host=127.0.0.1", f"--port={port}"]
    return Server(command, f"http://127.0.0.1:{port}", None, ready)


def firestore(_: Path, port: int) -> Server:
    jar, _ = google_emulators() or sys.exit(3)
    entry = "com.google.cloud.datastore.emulator.firestore.CloudFirestore"
    return java(["-cp", jar, entry], port, "is now running")


def pubsub(_: Path, port: int) -> Server:
    _, jar = google_emulators() or sys.exit(3)
    return java(["-jar", jar], port, "Server started")


def serve(prepare: Callable[[Path, int], Server]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        server, log = prepare(Path(scratch), free_port()), Path(scratch, "log")
        with log.open("w") as output:
            process = subprocess.Popen(
                server.command,
                user=server.user,
                cwd=scratch,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            deadline = time.monotonic() + PATIENCE_S
            while server.ready not in log.read_text():
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{server.command[0]} did not start:\n{log.read_text()}")
                time.sleep(0.05)
            print(server.url, flush=True)
            sys.stdin.read()
        finally:
            # PostgreSQL would answer SIGTERM by waiting for its clients to leave.
            process.send_signal(signal.SIGINT if prepare is postgres else signal.SIGKILL)
            process.wait()


def main() -> None:
    servers = {it.__name__: it for it in (postgres, mysql, firestore, pubsub)}
    match sys.argv[1:]:
        case ["install"]:
            for name in DATABASES:
                install(name)
            if not google_emulators():
                print(f"Tests on Firestore and Pub/Sub are left out. {NO_EMULATORS}")
        case [name] if name in servers:
            serve(servers[name])
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
