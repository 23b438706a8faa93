import pytest

from trueup.base.durations import parse_seconds
from trueup.cli.flags import Arguments, UsageError, option, positive, repeated, switch

FLAGS = [
    switch("lock", "", default=True),
    switch("json", ""),
    option("out", "FILE", ""),
    option("wait", "DURATION", "", 0, parse_seconds),
    option("n", "N", "", 1, positive),
    repeated("var", "NAME=VALUE", ""),
]


@pytest.mark.parametrize(
    ("line", "values", "operands"),
    [
        ("", {"lock": True, "json": False, "out": None, "var": []}, []),
        ("-json --lock=false", {"json": True, "lock": False}, []),
        ("-json false", {"json": True}, ["false"]),
        ("-out=a --out b", {"out": "b"}, []),
        ("-out -json", {"out": "-json", "json": False}, []),
        ("-out=", {"out": ""}, []),
        ("-var a=1 -var=b=2=3", {"var": ["a=1", "b=2=3"]}, []),
        ("-wait=1h2m3.5s", {"wait": 3723.5}, []),
        ("-wait 250ms", {"wait": 0.25}, []),
        ("a -json", {"json": True}, ["a"]),
        ("random_integer.a -5,-9,0", {}, ["random_integer.a", "-5,-9,0"]),
        ("- -- -json", {"json": False}, ["-", "-json"]),
    ],
)
def test_parses(line, values, operands):
    args = Arguments(FLAGS, line.split(), "ADDRESS ID")
    assert {name: args[name] for name in values} == values
    assert args.operands == operands


@pytest.mark.parametrize(
    ("line", "operands", "message"),
    [
        ("-jsn", "", "not defined: -jsn"),
        ("-out", "", "needs a value"),
        ("-lock=no", "", "true or false"),
        ("-wait=5", "", "a duration"),
        ("-n=0", "", "above zero"),
        ("a -jsn", "[TARGET...]", "not defined: -jsn"),
        ("a b -jsn", "FROM TO", "not defined: -jsn"),
        ("-chdir=a", "", "before the command"),
        ("a", "FROM TO", "TO is missing"),
        ("", "ADDRESS...", "ADDRESS is missing"),
        ("a b", "[PLAN]", '"b" was not expected'),
    ],
)
def test_refuses(line, operands, message):
    with pytest.raises(UsageError, match=message):
        Arguments(FLAGS, line.split(), operands).check_operands()
