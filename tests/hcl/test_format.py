import subprocess

import pytest

from tests.hcl.samples import EVERYTHING, body, meaning, mutants
from trueup.base.diagnostics import Source, TrueupError
from trueup.hcl.writing.format import format_source

LIKE_THE_PEERS = [
    ("", ""),
    ("\ufeffa=1 # x\r\nbcd\t=2 # y\r\n  \r\n", "a   = 1 # x\r\nbcd = 2 # y\r\n\r\n"),
    ("a=1  ", "a = 1  "),
    ("a=1\nbb=[\n1]\nccc=2\n", "a = 1\nbb = [\n1]\nccc = 2\n"),
    ("a=f([{\nb=-1\n}],!c,d - -e)\n", "a = f([{\n  b = -1\n}], !c, d - -e)\n"),
    ("a={\ne\u0301=1\n世界=2\n}\n", "a = {\n  e\u0301  = 1\n  世界 = 2\n}\n"),
    ("a=<<E\n  ${ b }\n E\nccc=1\n", "a   = <<E\n  ${b}\n E\nccc = 1\n"),
    ('a="${b}"\nc="${d}${e}"\nf=["${g}"]\n', 'a = b\nc = "${d}${e}"\nf = ["${g}"]\n'),
    ('a="${\nb\n}"\n', "a = b\n"),
    ('a="${b ?\n1 : 2}"\n', "a = (b ?\n1 : 2)\n"),
    ('a="x${{b=1}.b}${-1}"\n', 'a = "x${ { b = 1 }.b}${- 1}"\n'),
    ('box /* x */ a "\\u0062"{ }\n', 'box "a" "b" {}\n'),
    ('variable a {\ntype="list"\n}\n', 'variable "a" {\n  type = list(string)\n}\n'),
    ("variable a { type=map }\n", 'variable "a" { type = map(any) }\n'),
    ('output a { type="string" }\n', 'output "a" { type = "string" }\n'),
    ("a=[for v in[1]:v]\nb=p :: q :: f (c ...)\n", "a = [for v in [1] : v]\nb = p::q::f(c...)\n"),
]
# Here the peers' output changes again on a second run, means something else, or doesn't parse.
UNLIKE_THE_PEERS = [
    ('a = "${"${b}"}"\n', "a = b\n"),
    ('box "a$b" {}\n', 'box "a$b" {}\n'),
    ("a = b.0 .1\n", "a = b.0 .1\n"),
    ('a = "${(b)\n+ (c)}"\n', 'a = "${(b)\n+ (c)}"\n'),
    ('a = "${ # b\nc}"\n', 'a = "${ # b\nc}"\n'),
]


def formatted(text):
    return format_source(Source("main.tf", text))


def valid_mutants(count, seed):
    for text in mutants(EVERYTHING, count, seed):
        try:
            yield text, body(text)
        except TrueupError:
            continue


@pytest.mark.parametrize(("text", "result"), [*LIKE_THE_PEERS, *UNLIKE_THE_PEERS])
def test_format(text, result):
    assert formatted(text) == result
    assert formatted(result) == result


def test_a_file_that_does_not_parse_is_refused():
    with pytest.raises(TrueupError, match="Unclosed configuration block"):
        formatted("a {\n")


@pytest.mark.slow
def test_formatting_is_idempotent_and_keeps_meaning():
    samples = list(valid_mutants(600, seed=3))
    assert len(samples) > 100
    for text, parsed in samples:
        once = formatted(text)
        assert formatted(once) == once
        assert meaning(body(once)) == meaning(parsed)


@pytest.mark.real_parts
@pytest.mark.parametrize("peer", ["terraform", "tofu"])
def test_the_peers_format_alike(peer, tmp_path):
    texts = [text for text, _ in (*LIKE_THE_PEERS, *valid_mutants(300, seed=4))]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.tf").write_bytes(text.encode())
    subprocess.run([peer, "fmt", "-list=false"], cwd=tmp_path, check=True)
    for number, text in enumerate(texts):
        assert formatted(text) == (tmp_path / f"{number}.tf").read_bytes().decode()
