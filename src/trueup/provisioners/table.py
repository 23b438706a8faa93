"""The provisioners, by the name that a `provisioner` block gives."""

from trueup.provisioners.file import File
from trueup.provisioners.local_exec import LocalExec
from trueup.provisioners.protocol import Provisioner
from trueup.provisioners.remote_exec import RemoteExec

PROVISIONERS: dict[str, Provisioner] = {
    "file": File(),
    "local-exec": LocalExec(),
    "remote-exec": RemoteExec(),
}
