"""A served provider is a program of its own: it reads its environment, prints a handshake, and exits."""

import asyncio
import os
import signal
import sys
from pathlib import Path
from shutil import rmtree
from typing import NoReturn

from grpclib.server import Server

from trueup.base.workdir import Workdir
from trueup.providers.plugin.endpoint import COOKIE, COOKIE_NAME, socket_folder
from trueup.providers.sdk.adapter import PythonProvider
from trueup.providers.sdk.kinds import ProviderBase
from trueup.providers.sdk.serving.service import Service


def serve(cls: type[ProviderBase]) -> NoReturn:
    if os.environ.get(COOKIE_NAME) != COOKIE:
        sys.exit(
            "This program is a provider plugin. Terraform, OpenTofu or trueup starts it when it is needed."
        )
    # The host decides what Ctrl-C means. A handler, unlike SIG_IGN, isn't inherited by child processes.
    signal.signal(signal.SIGINT, lambda *_: None)
    folder = socket_folder(os.environ.get("PLUGIN_UNIX_SOCKET_DIR"))
    try:
        asyncio.run(_serve(cls, folder))
    finally:
        rmtree(folder)
    sys.exit()


async def _serve(cls: type[ProviderBase], folder: Path) -> None:
    service = Service(PythonProvider(cls, Workdir(Path.cwd(), dict(os.environ), Path.cwd())))
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, service.finished.set)
    context, certificate = None, ""
    if client_certificate := os.environ.get("PLUGIN_CLIENT_CERT"):
        from trueup.providers.sdk.serving.tls import server_identity

        context, certificate = server_identity(client_certificate, folder)
    server = Server([service])
    await server.start(path=str(folder / "socket"), ssl=context)
    sys.stdout.write(f"1|6|unix|{folder / 'socket'}|grpc|{certificate}\n")
    sys.stdout.flush()
    sys.stdout = sys.stderr  # what the provider prints belongs in the log
    await service.finished.wait()
    server.close()
