"""A real PostgreSQL."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from tests.support.servers import free_port, serving


@contextmanager
def postgres_server(files=(), superuser="owner"):
    """Gives a URL with no user or database in it, as a format for both. `files` go in its data folder."""
    # PostgreSQL refuses to run as root.
    account = {"user": "nobody"} if os.geteuid() == 0 else {}
    port = free_port()
    url = f"postgres://{{user}}@127.0.0.1:{port}/{{database}}?sslmode=disable"
    with tempfile.TemporaryDirectory() as folder:
        if account:
            shutil.chown(folder, "nobody")
        create = [
            "initdb",
            "--no-sync",
            "--auth=trust",
            f"--username={superuser}",
            "--encoding=UTF8",
            "--no-locale",
            folder,
        ]
        subprocess.run(create, check=True, stdout=subprocess.DEVNULL, cwd=folder, **account)
        for name, data in dict(files).items():
            (path := Path(folder, name)).write_bytes(data)
            path.chmod(0o600)
            if account:
                shutil.chown(path, "nobody")
        command = ["postgres", "-D", folder, "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with serving(command, port, cwd=folder, **account) as server:
            for _ in range(600):
                with (
                    suppress(psycopg.OperationalError),
                    psycopg.connect(url.format(user=superuser, database="postgres")),
                ):
                    break
                time.sleep(0.1)
            try:
                yield url
            finally:
                # Otherwise it waits for every client to leave.
                server.send_signal(signal.SIGINT)


@contextmanager
def postgres_variables():
    """Start an empty PostgreSQL, and give the variables that point `psql` and the provider at it."""
    with postgres_server(superuser="postgres") as url:
        port = str(urlsplit(url).port)
        yield {"PGHOST": "127.0.0.1", "PGPORT": port, "PGUSER": "postgres", "PGSSLMODE": "disable"}
