"""The user's CLI configuration: where providers come from, and the credentials for each host."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from trueup.base.addresses import DEFAULT_REGISTRY, OPENTOFU_REGISTRY, ProviderSource
from trueup.base.diagnostics import Diagnostic, Source, error, warning
from trueup.base.workdir import Workdir
from trueup.install.cliconfig.credentials import Credentials, host_key, user_folder
from trueup.install.cliconfig.rcfile import Setting, read_settings

_LOCATIONS = {"filesystem_mirror": "path", "network_mirror": "url", "oci_mirror": "repository_template"}


@dataclass(frozen=True)
class Method:
    """One block of `provider_installation`."""

    kind: str
    location: str = ""
    include: tuple[ProviderSource, ...] = ()
    """Patterns, in which any part may be `*`."""
    exclude: tuple[ProviderSource, ...] = ()
    retries: int | None = None
    trust_all_hashes: bool = False

    def serves(self, source: ProviderSource) -> bool:
        def matches(pattern: ProviderSource) -> bool:
            return all(want in ("*", part) for want, part in zip(pattern, source, strict=True))

        return (not self.include or any(map(matches, self.include))) and not any(map(matches, self.exclude))


@dataclass
class CliConfig:
    workdir: Workdir
    credentials: Credentials
    methods: list[Method] | None = None
    """None without a `provider_installation` block, when the implied methods apply."""
    dev_overrides: dict[ProviderSource, Path] = field(default_factory=dict)
    plugin_cache: Path | None = None
    trust_plugin_cache: bool = False
    services: dict[str, dict[str, object]] = field(default_factory=dict)
    """By host, what `host` blocks give in place of service discovery."""
    oci_credentials: list[Setting] = field(default_factory=list)
    oci_defaults: Setting | None = None
    request_retries: int = 2
    download_retries: int = 2
    timeout: int = 30
    warnings: list[Diagnostic] = field(default_factory=list)

    def implied_mirrors(self) -> list[Path]:
        env, home = self.workdir.env, self.workdir.home
        folders = [self.workdir.cwd / "terraform.d/plugins", home / ".terraform.d/plugins"]
        if sys.platform == "darwin":
            folders += [top / "Library/Application Support/io.terraform/plugins" for top in (home, Path("/"))]
        shared = (env.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")
        for top in (env.get("XDG_DATA_HOME") or home / ".local/share", *shared):
            folders += [Path(top, tool, "plugins") for tool in ("terraform", "opentofu")]
        return [folder for folder in folders if folder.is_dir()]


def load_cli_config(workdir: Workdir) -> CliConfig:
    config = CliConfig(workdir, Credentials(workdir))
    for path in _files(workdir):
        try:
            data = path.read_bytes()
        except FileNotFoundError:
            detail = f"{path} doesn't exist, so the default settings apply."
            config.warnings.append(warning("Unable to open CLI configuration file", detail))
            continue
        except OSError as problem:
            raise error("Unable to open CLI configuration file", f"{path}: {problem.strerror}.") from None
        for setting in read_settings(Source.decode(str(path), data)):
            _apply(config, setting, path)
    _apply_environment(config)
    return config


def _files(workdir: Workdir) -> Iterator[Path]:
    env, home = workdir.env, workdir.home
    if named := env.get("TF_CLI_CONFIG_FILE") or env.get("TERRAFORM_CONFIG"):
        yield workdir.cwd / named
        return
    in_xdg = Path(env.get("XDG_CONFIG_HOME") or home / ".config", "opentofu/tofurc")
    yield from [path for path in (home / ".tofurc", home / ".terraformrc", in_xdg) if path.exists()][:1]
    folder = user_folder(workdir)
    yield from sorted([*folder.glob("*.tfrc"), *folder.glob("*.tfrc.json")])


def _apply(config: CliConfig, setting: Setting, file: Path) -> None:
    """Like the peers, this passes over other names, such as `disable_checkpoint`."""
    match setting.name:
        case "plugin_cache_dir" if setting.text():
            config.plugin_cache = config.workdir.root / _expand(setting.text(), config.workdir)
        case "plugin_cache_may_break_dependency_lock_file":
            config.trust_plugin_cache = setting.flag()
        case "provider_installation":
            _read_installation(config, setting)
        case "credentials":
            for host in setting.children():
                if token := host.get("token"):
                    config.credentials.configured[host_key(host.name)] = token.text(), file
        case "credentials_helper":
            for helper in setting.children():
                if config.credentials.helper:
                    raise helper.invalid("Only one credentials_helper block is allowed.")
                arguments = helper.get("args")
                config.credentials.helper = [helper.name, *(arguments.texts() if arguments else ())]
        case "host":
            for host in setting.children():
                services = host.require("services").children()
                config.services[host_key(host.name)] = {s.name: s.plain() for s in services}
        case "oci_credentials":
            config.oci_credentials += setting.children()
        case "oci_default_credentials":
            config.oci_defaults = setting
        case "registry_protocols":
            if retries := setting.get("retry_count"):
                config.request_retries = retries.count()
            if timeout := setting.get("request_timeout_seconds"):
                config.timeout = timeout.count() or config.timeout


def _apply_environment(config: CliConfig) -> None:
    env = config.workdir.env

    def number(name: str, default: int) -> int:
        return int(env[name]) if re.fullmatch("[0-9]{1,9}", env.get(name, "")) else default

    if cache := env.get("TF_PLUGIN_CACHE_DIR"):
        config.plugin_cache = config.workdir.root / cache
    if env.get("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "") not in ("", "0"):
        config.trust_plugin_cache = True
    config.request_retries = number("TF_REGISTRY_DISCOVERY_RETRY", config.request_retries)
    config.download_retries = number("TF_PROVIDER_DOWNLOAD_RETRY", config.download_retries)
    config.timeout = number("TF_REGISTRY_CLIENT_TIMEOUT", 0) or config.timeout
    if config.plugin_cache and not config.plugin_cache.is_dir():
        detail = f"The plugin cache {config.plugin_cache} is not a folder, so it isn't used. Create it."
        config.warnings.append(warning("The plugin cache can't be opened", detail))
        config.plugin_cache = None


def _expand(text: str, workdir: Workdir) -> str:
    return re.sub(r"\$(\w+)|\$\{(\w+)\}", lambda name: workdir.env.get(name[1] or name[2], ""), text)


def _read_installation(config: CliConfig, block: Setting) -> None:
    if config.methods is not None:
        raise block.invalid("Only one provider_installation block is allowed.")
    config.methods = []
    for setting in block.children():
        if setting.name != "dev_overrides":
            config.methods.append(_method(setting))
            continue
        for override in setting.children():
            config.dev_overrides[ProviderSource.parse(override.name)] = config.workdir.root / override.text()


def _method(block: Setting) -> Method:
    if block.name != "direct" and block.name not in _LOCATIONS:
        known = ", ".join(["direct", *_LOCATIONS])
        raise block.invalid(f'"{block.name}" is not an installation method. Use one of {known}.')
    retries, trust = block.get("download_retry_count"), block.get("trust_all_hashes")
    return Method(
        block.name,
        block.require(_LOCATIONS[block.name]).text() if block.name in _LOCATIONS else "",
        _patterns(block.get("include")),
        _patterns(block.get("exclude")),
        retries.count() if retries else None,
        trust.flag() if trust else False,
    )


def _patterns(setting: Setting | None) -> tuple[ProviderSource, ...]:
    return tuple(_pattern(text, setting) for text in setting.texts()) if setting else ()


def _pattern(text: str, setting: Setting) -> ProviderSource:
    match = re.fullmatch(r"(?:(\*|[\w.:-]+)/)?(\*|[\w-]+)/(\*|[\w-]+)", text.lower())
    if not match:
        raise setting.invalid(f'"{text}" is not a pattern like "hashicorp/*" or "example.com/*/*".')
    host, namespace, name = match.groups()
    return ProviderSource(DEFAULT_REGISTRY if host in (None, OPENTOFU_REGISTRY) else host, namespace, name)


def registry_host(host: str, config: CliConfig) -> str:
    """HashiCorp keeps its registry for Terraform, so OpenTofu's stands in, unless a `host` block does."""
    if host == DEFAULT_REGISTRY and (host not in config.services or OPENTOFU_REGISTRY in config.services):
        return OPENTOFU_REGISTRY
    return host
