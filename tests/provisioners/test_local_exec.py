import fcntl

import pytest

from trueup.base.diagnostics import TrueupError
from trueup.provisioners import local_exec


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        ({"command": "echo a; echo b >&2; printf c"}, ["a", "b", "c"]),
        ({"command": r"printf 'a\r\n\377\n'"}, ["a", "\ufffd"]),
        ({"command": "echo $A-$B", "environment": {"A": "x y", "B": None}}, ["x y-"]),
        ({"command": "hello", "interpreter": ["echo", "-n"]}, ["hello"]),
        ({"command": "basename $PWD", "working_dir": "build"}, ["build"]),
        ({"command": "ls"}, ["build"]),
        ({"command": "cat"}, []),
    ],
)
def test_output(provision, tmp_path, arguments, lines):
    (tmp_path / "build").mkdir()
    assert provision("local-exec", **arguments)[1:] == lines


def test_the_command_is_announced_unless_quiet(provision):
    assert provision("local-exec", command="echo hi") == ['Executing: ["/bin/sh" "-c" "echo hi"]', "hi"]
    quiet = provision("local-exec", command="echo hi", quiet=True)
    assert quiet == ["local-exec: Executing: Suppressed by quiet=true", "hi"]


def test_a_very_long_line_arrives_whole(provision):
    assert (
        "".join(provision("local-exec", command="head -c 300000 /dev/zero | tr '\\0' x")[1:]) == "x" * 300000
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"command": "echo hunter2; exit 3"}, "exit status 3"),
        ({"command": "kill -9 $$"}, "signal 9"),
        ({"command": ""}, "must not be null or empty"),
        ({"command": "hunter2\0"}, "could not be started"),
        ({"command": "true", "interpreter": ["./hunter2"]}, "could not be started"),
        ({"command": "true", "working_dir": "hunter2"}, "working_dir is not a folder"),
    ],
)
def test_failures_quote_nothing_that_may_be_secret(provision, arguments, message):
    with pytest.raises(TrueupError, match=message) as raised:
        provision("local-exec", **arguments)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("prelude", ["", "trap '' TERM;"])
def test_stop_ends_everything_that_the_command_started(provision, tmp_path, monkeypatch, prelude):
    monkeypatch.setattr(local_exec, "GRACE_SECONDS", 0.2)
    command = f"{prelude} (flock 9; echo ready; sleep 60; touch survived) 9>lock & wait"
    with pytest.raises(TrueupError, match="stopped"):
        provision("local-exec", command=command, stop_at="ready")
    with open(tmp_path / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
    assert not (tmp_path / "survived").exists()
