"""`trueup providers lock` and `providers mirror`."""

from trueup.base.addresses import DEFAULT_REGISTRY, ProviderSource
from trueup.cli.command import Command
from trueup.cli.flags import Arguments, UsageError, option, repeated, switch
from trueup.cli.narrator import Narrator
from trueup.cli.options import JSON_LOG, TEST_DIRECTORY, VARIABLES, WORKSPACE, open_root
from trueup.cli.terminal import Terminal
from trueup.config.versions import Constraints
from trueup.install.cliconfig.config import Method
from trueup.install.providers.catalog import DIRECT
from trueup.install.providers.platforms import lock_providers, mirror_providers
from trueup.install.registries.hosts import Hosts
from trueup.run.hosts import hosts_of

_PLATFORM = repeated("platform", "OS_ARCH", "Fetch for this platform, not this machine's. May be repeated.")


def _requirements(terminal: Terminal, args: Arguments) -> tuple[dict[ProviderSource, Constraints], Hosts]:
    with open_root(terminal, args) as root:
        return root.code.suite.requirements(), hosts_of(root, root.config)


def _lock(terminal: Terminal, args: Arguments) -> None:
    if sum(bool(args[f"{kind}-mirror"]) for kind in ("fs", "net", "oci")) > 1:
        raise UsageError("-fs-mirror, -net-mirror and -oci-mirror can't be used together.")
    method = DIRECT
    if args["fs-mirror"]:
        method = Method("filesystem_mirror", args["fs-mirror"])
    elif args["net-mirror"]:
        method = Method("network_mirror", args["net-mirror"])
    elif template := args["oci-mirror"]:
        # The flag takes a URI template. One without the host serves the public registries.
        host = "*" if "{hostname}" in template else DEFAULT_REGISTRY
        method = Method("oci_mirror", template.replace("{", "${"), (ProviderSource(host, "*", "*"),))
    only = [ProviderSource.parse(operand) for operand in args.operands]
    requirements, hosts = _requirements(terminal, args)
    changed = lock_providers(
        terminal.workdir, requirements, args["platform"], Narrator(terminal), only, method, hosts
    )
    outcome = (
        "has updated the lock file"
        if changed
        else "has validated the lock file and found no need for changes"
    )
    terminal.say("\n" + terminal.paint(f"Success! trueup {outcome}.", "green"))


def _mirror(terminal: Terminal, args: Arguments) -> None:
    workdir, (requirements, hosts) = terminal.workdir, _requirements(terminal, args)
    top = workdir.root / args.operands[0]
    mirror_providers(
        workdir, requirements, args["platform"], Narrator(terminal), top, args["lock-file"], hosts
    )


LOCK = Command(
    _lock,
    about="""It fetches each provider from its registry, whatever the CLI configuration says, and installs
    nothing. Use it so that the lock file also serves people on other platforms.""",
    example="trueup providers lock -platform=linux_amd64 -platform=darwin_arm64",
    flags=[
        *JSON_LOG,
        _PLATFORM,
        option("fs-mirror", "DIR", "Take the packages from this filesystem mirror."),
        option("net-mirror", "URL", "Take the packages from this network mirror."),
        option("oci-mirror", "TEMPLATE", "Take them from OCI repositories, as in HOST/{namespace}/{type}."),
        switch("enable-plugin-cache", ""),
        TEST_DIRECTORY,
        WORKSPACE,
        *VARIABLES,
    ],
    operands="[PROVIDER...]",
    narrates=True,
)
MIRROR = Command(
    _mirror,
    about="""The folder works as a filesystem mirror and, served over HTTPS, as a network mirror. Run it
    in several roots to gather all their providers in one folder.""",
    example="trueup providers mirror -platform=linux_amd64 ./mirror",
    flags=[
        *JSON_LOG,
        _PLATFORM,
        switch("lock-file", "Take the newest versions allowed, not the locked ones.", default=True),
        WORKSPACE,
        *VARIABLES,
    ],
    operands="DIR",
    narrates=True,
)
