"""The `file` provisioner: copies text, a file or a folder to another machine."""

import os
from functools import partial

from trueup.base.diagnostics import error
from trueup.provisioners.arguments import given_arguments, local_path, require_one_of
from trueup.provisioners.protocol import Invocation
from trueup.provisioners.remote import in_session
from trueup.provisioners.scp import upload_bytes, upload_path
from trueup.schema import Attribute, Block
from trueup.values.types import STRING
from trueup.values.value import Value


class File:
    schema = Block(
        {
            "source": Attribute(STRING, optional=True),
            "content": Attribute(STRING, optional=True),
            "destination": Attribute(STRING, required=True),
        }
    )

    def validate(self, config: Value) -> None:
        require_one_of(config, "file", ("source", "content"))

    async def run(self, invocation: Invocation) -> None:
        self.validate(invocation.config)
        arguments = given_arguments(invocation.config)
        destination = arguments.get("destination")
        if not destination:
            raise error("file provisioner error", "The destination must not be null or empty.")
        if "content" in arguments:
            work = partial(upload_bytes, data=arguments["content"].encode(), destination=destination)
        else:
            written = arguments["source"]
            source = local_path(written, invocation.workdir)
            if not written or not os.path.exists(source):
                raise error(
                    "file provisioner error", "The source doesn't exist. Its path starts at the root module."
                )
            contents_only = os.path.basename(written) in ("", ".", "..")
            work = partial(upload_path, source=source, destination=destination, contents_only=contents_only)
        await in_session("file", invocation, work)
