"""The CPU of one call to a plugin, through trueup's HTTP/2 client and through `grpclib`.

Run it with `python -m benchmarks.http2`. Both send the same bytes to the real `null` plugin, ten at a time,
and neither decodes the reply. Only this process's CPU counts.
"""

import asyncio
import time

from grpclib.client import Channel as LibraryChannel
from grpclib.client import UnaryUnaryMethod
from grpclib.encoding.base import CodecBase

from benchmarks.page import conditions, publish, table
from benchmarks.runs import parser, roots
from trueup.base.addresses import ProviderSource
from trueup.base.workdir import Workdir
from trueup.providers.plugin import wire_pb2 as wire
from trueup.providers.plugin.channel import Channel
from trueup.providers.plugin.messages import method_path
from trueup.providers.plugin.process import START_SECONDS, PluginProcess

_REQUEST = wire.UpgradeRequest(
    type="null_resource", stored=wire.Stored(json=b'{"id":"1","triggers":{"host":"worker-1"}}')
).SerializeToString()
_AT_ONCE = 10


class _Bytes(CodecBase):
    __content_subtype__ = "proto"

    def encode(self, message, message_type):
        return message

    def decode(self, data, message_type):
        return data


async def microseconds(call, calls):
    async def work():
        for _ in range(calls // _AT_ONCE):
            await call(_REQUEST)

    assert wire.UpgradeReply.FromString(await call(_REQUEST)).value.msgpack
    start = time.process_time()
    await asyncio.gather(*(work() for _ in range(_AT_ONCE)))
    return (time.process_time() - start) / calls * 1e6


async def measure(root, calls):
    executable = next(root.folder.glob(".terraform/providers/*/hashicorp/null/*/*/terraform-provider-*"))
    workdir = Workdir(root.folder, root.env, root.folder)
    plugin = PluginProcess(workdir, ProviderSource.parse("hashicorp/null"), executable)
    try:
        endpoint = await plugin.endpoint()
        method = method_path(endpoint.protocol, "UpgradeResourceState")
        own = await Channel.open(endpoint, START_SECONDS)
        async with LibraryChannel(path=endpoint.address, codec=_Bytes()) as library:
            return (
                await microseconds(lambda request: own.call(method, request), calls),
                await microseconds(UnaryUnaryMethod(library, method, bytes, bytes), calls),
            )
    finally:
        plugin.kill()


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--calls", type=int, default=5000)
    options = arguments.parse_args()
    with roots("flat", 100, ["trueup"]) as (root,):
        own, library = asyncio.run(measure(root, options.calls))
    row = [f"{own:.0f} µs", f"{library:.0f} µs", f"{library / own:.1f}×"]
    figures = table(["trueup", "grpclib", "grpclib ÷ trueup"], [row], labels=0)
    publish("http2", f"{figures}\n\n{conditions([])}", options.write)


if __name__ == "__main__":
    main()
