"""A way to run a provisioner, and a real OpenSSH server on loopback to run it against."""

import asyncio
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.servers import free_port, serving
from trueup.provisioners.connection import CONNECTION
from trueup.provisioners.protocol import Invocation
from trueup.provisioners.table import PROVISIONERS
from trueup.values.json import from_plain

# The SHA-512 crypt of "open-sesame".
PASSWORD_HASH = (
    "$6$trueup$umYW.bXIr2frzbeWEj5/ijKtS.9US7xUhUKQGcsbfV8jqIOl/193G6/Ch2.jp6SUgi1OyV4SUdfD5hbC4fRCq0"
)


def complete(schema, arguments):
    return from_plain(dict.fromkeys(schema.attributes) | arguments, schema.type)


@pytest.fixture
def provision(workdir):
    """Run a provisioner and give its lines. It is told to stop once it prints `stop_at`."""
    workdir.env.pop("SSH_AUTH_SOCK", None)

    def run(name, connection=None, stop_at=None, **arguments):
        provisioner, lines, stop = PROVISIONERS[name], [], asyncio.Event()

        def output(line):
            lines.append(line)
            if line == stop_at:
                stop.set()

        config = complete(provisioner.schema, arguments)
        connection = connection and complete(CONNECTION, connection)
        asyncio.run(provisioner.run(Invocation(config, connection, workdir, output, stop)))
        return lines

    return run


@dataclass
class Server:
    folder: Path
    programs: Path
    port: int

    def key(self, name):
        return (self.folder / name).read_text()

    def login(self, **settings):
        script_path = str(self.folder / "script_%RAND%.sh")
        defaults = {"host": "127.0.0.1", "port": self.port, "user": "deploy", "script_path": script_path}
        return defaults | {"timeout": "20s"} | settings


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    """nss_wrapper gives the server accounts of its own, so that it needs none on this machine."""
    server = Server(tmp_path_factory.mktemp("sshd"), Path(shutil.which("sshd")).resolve().parent, free_port())
    folder, uid, gid = server.folder, os.getuid(), os.getgid()

    def keygen(*words):
        subprocess.run([server.programs / "ssh-keygen", "-q", *words], cwd=folder, check=True)

    for name in ("host", "authority", "listed", "signed", "stranger"):
        keygen("-t", "ed25519", "-N", "", "-f", name)
    keygen("-t", "ed25519", "-N", "a passphrase", "-f", "locked")
    keygen("-s", "authority", "-I", "user", "-n", "deploy", "signed.pub")
    keygen("-s", "authority", "-I", "host", "-h", "-n", "127.0.0.1", "host.pub")
    (folder / "passwd").write_text(
        f"deploy:{PASSWORD_HASH}:{uid}:{gid}::{folder}:/bin/sh\nsshd:*:65533:65533::/:/bin/false\n"
    )
    (folder / "group").write_text(f"deploy:x:{gid}:\n")
    (folder / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{server.port}
        HostKey {folder}/host
        HostCertificate {folder}/host-cert.pub
        AuthorizedKeysFile {folder}/listed.pub
        TrustedUserCAKeys {folder}/authority.pub
        PidFile none
        StrictModes no
        PermitRootLogin yes
        PerSourcePenalties no
        SetEnv PATH={server.programs}:/usr/bin:/bin
    """)
    if uid == 0:
        # Run as root, sshd insists on this folder to confine itself in.
        os.makedirs("/var/empty", mode=0o755, exist_ok=True)
    env = {
        "LD_PRELOAD": str(server.programs.parent / "lib" / "libnss_wrapper.so"),
        "NSS_WRAPPER_PASSWD": str(folder / "passwd"),
        "NSS_WRAPPER_GROUP": str(folder / "group"),
    }
    with serving([server.programs / "sshd", "-D", "-e", "-f", folder / "sshd_config"], server.port, env=env):
        yield server
