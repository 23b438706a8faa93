import subprocess
import sys

import pytest

from tests.support.servers import free_port
from trueup.base.diagnostics import TrueupError

pytestmark = pytest.mark.real_parts

KEY_SETTINGS = ("private_key", "certificate", "host_key")


def login(sshd, settings):
    """Settings for keys name the server fixture's files."""
    return sshd.login(**{k: sshd.key(v) if k.endswith(KEY_SETTINGS) else v for k, v in settings.items()})


def printed(lines):
    return lines[lines.index("Connected!") + 1 :]


@pytest.fixture
def connection(sshd):
    return login(sshd, {"private_key": "listed"})


@pytest.mark.parametrize(
    "settings",
    [
        {"password": "open-sesame"},
        {"private_key": "listed"},
        {"private_key": "signed", "certificate": "signed-cert.pub"},
        {"private_key": "listed", "host_key": "host.pub"},
        {"private_key": "listed", "host_key": "authority.pub"},
        {"private_key": "listed", "bastion_host": "127.0.0.1"},
        {"password": "open-sesame", "bastion_host": "127.0.0.1", "bastion_host_key": "host.pub"},
    ],
)
def test_ways_to_log_in(provision, sshd, settings):
    assert printed(provision("remote-exec", login(sshd, settings), inline=["echo $USER"])) == ["deploy"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"password": "hunter2"}, "timeout"),
        ({"private_key": "signed"}, "timeout"),
        ({"private_key": "listed", "host_key": "stranger.pub"}, "timeout"),
        (
            {"private_key": "listed", "bastion_host": "127.0.0.1", "bastion_host_key": "stranger.pub"},
            "timeout",
        ),
        ({"private_key": "locked"}, "passphrase"),
        ({"private_key": "listed.pub"}, "private key can't be read"),
        ({"private_key": "listed", "certificate": "signed-cert.pub"}, "not for the private key"),
        ({"host_key": "group"}, "host key can't be read"),
        ({"type": "winrm"}, "doesn't support WinRM"),
        ({"type": "telnet"}, 'must be "ssh"'),
        ({"proxy_host": "127.0.0.1"}, "proxy_host"),
        ({"timeout": "soon"}, "a duration"),
        ({"port": 70000}, "65535"),
        ({"host": ""}, "host must not be"),
    ],
)
def test_refusals(provision, sshd, tmp_path, settings, message):
    with pytest.raises(TrueupError, match=message) as raised:
        provision("remote-exec", login(sshd, {"timeout": "1s"} | settings), inline=[f"touch {tmp_path}/ran"])
    assert "hunter2" not in str(raised.value)
    assert not (tmp_path / "ran").exists()


def test_a_closed_port_is_retried_until_the_timeout(provision, sshd):
    with pytest.raises(TrueupError, match=r"timeout of 1s\. Last error"):
        provision("remote-exec", sshd.login(port=free_port(), timeout="1s"), inline=["true"])


def test_the_agent_logs_in_and_is_forwarded(provision, sshd, workdir):
    socket = workdir.env["SSH_AUTH_SOCK"] = str(sshd.folder / "agent")
    with subprocess.Popen([sshd.programs / "ssh-agent", "-D", "-a", socket], stdout=subprocess.PIPE) as agent:
        try:
            agent.stdout.readline()
            keys = [sshd.folder / name for name in ("stranger", "listed")]
            subprocess.run([sshd.programs / "ssh-add", "-q", *keys], env=workdir.env, check=True)
            lines = provision(
                "remote-exec", sshd.login(agent_identity=str(keys[1])), inline=["ssh-add -l | wc -l"]
            )
            assert printed(lines) == ["2"]
            with pytest.raises(TrueupError, match="timeout"):
                provision("remote-exec", sshd.login(agent=False, timeout="1s"), inline=["true"])
        finally:
            agent.terminate()


def test_scripts_run_in_order_until_one_fails(provision, connection, tmp_path):
    for name, ending in (("one", ""), ("two", "exit 4"), ("three", "")):
        (tmp_path / name).write_text(f"echo {name} >> {tmp_path}/log\n{ending}")
    with pytest.raises(TrueupError, match="status 4"):
        provision("remote-exec", connection, scripts=["one", "two", "three"])
    assert (tmp_path / "log").read_text() == "one\ntwo\n"


def test_the_script_is_private_and_is_blanked_afterwards(provision, connection, tmp_path):
    script = tmp_path / "it's a $script"
    lines = provision("remote-exec", connection | {"script_path": str(script)}, inline=['stat -c %a "$0"'])
    assert (printed(lines), script.read_text()) == (["700"], "")


def test_stop_hangs_up(provision, connection):
    with pytest.raises(TrueupError, match="stopped"):
        provision("remote-exec", connection, inline=["echo ready", "sleep 600"], stop_at="ready")


@pytest.mark.parametrize(
    ("arguments", "destination", "expected"),
    [
        ({"content": "é\n"}, "a $(b); 'c'", {"a $(b); 'c'": "é\n"}),
        ({"content": ""}, "empty", {"empty": ""}),
        ({"source": "site/big"}, "copy", {"copy": "x" * 700_000}),
        ({"source": "site/css/a"}, "", {"a": "a"}),
        ({"source": "site"}, "", {"site/big": "x" * 700_000, "site/css/a": "a"}),
        ({"source": "site/"}, "", {"big": "x" * 700_000, "css/a": "a"}),
    ],
    ids=range(6),
)
def test_file(provision, connection, tmp_path, arguments, destination, expected):
    (tmp_path / "site/css").mkdir(parents=True)
    (tmp_path / "site/css/a").write_text("a")
    (tmp_path / "site/big").write_text("x" * 700_000)
    (remote := tmp_path / "remote").mkdir()
    provision("file", connection, destination=f"{remote}/{destination}", **arguments)
    assert {str(f.relative_to(remote)): f.read_text() for f in remote.rglob("*") if f.is_file()} == expected


def test_a_folders_contents_may_go_to_a_new_folder(provision, connection, tmp_path):
    (tmp_path / "site").mkdir()
    for name in "ab":
        (tmp_path / "site" / name).write_text(name)
    provision("file", connection, source="site/", destination=f"{tmp_path}/new")
    assert {file.name: file.read_text() for file in (tmp_path / "new").iterdir()} == {"a": "a", "b": "b"}


def test_a_destination_may_start_from_home(provision, sshd, connection):
    provision("file", connection, content="hi", destination="~/greeting")
    assert (sshd.folder / "greeting").read_text() == "hi"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"content": "a"}, "upload failed"),
        ({"source": "absent"}, "source doesn't exist"),
        ({"source": "a", "content": "a"}, "exactly one of source and content"),
        ({}, "exactly one of source and content"),
    ],
)
def test_file_failures(provision, connection, tmp_path, arguments, message):
    with pytest.raises(TrueupError, match=message):
        provision("file", connection, destination=f"{tmp_path}/absent/a", **arguments)
    assert not (tmp_path / "absent").exists()


def test_a_connection_is_required(provision):
    with pytest.raises(TrueupError, match="Add a connection block"):
        provision("remote-exec", inline=["true"])


def test_a_missing_extra_names_its_install_command(provision, connection, monkeypatch):
    monkeypatch.delitem(sys.modules, "trueup.provisioners.ssh", raising=False)
    monkeypatch.setitem(sys.modules, "asyncssh", None)
    with pytest.raises(TrueupError, match=r"pip install 'trueup\[ssh\]'"):
        provision("remote-exec", connection, inline=["true"])
