"""Bodies decoded against a schema, above all what `dynamic` blocks make."""

import pytest

from trueup.base.diagnostics import Source, TrueupError
from trueup.engine.graph.decoder import Decoder
from trueup.hcl.evaluation.scope import NO_FUNCTIONS, Scope
from trueup.hcl.syntax.parser import parse_body
from trueup.schema import Attribute, Block, Nested, Nesting
from trueup.values.json import to_plain
from trueup.values.paths import marked_paths
from trueup.values.types import STRING, list_type, object_type, set_type
from trueup.values.value import ANYTHING, SENSITIVE, TRUE, integer, tuple_of

RULE = Block({"port": Attribute(STRING, optional=True)})
STRICT_RULE = Block({"port": Attribute(STRING, required=True)})
RULE_TYPE = object_type({"port": STRING})

SHAPES = {
    "single": Block({}, {"rule": Nested(Nesting.SINGLE, RULE)}),
    "single with a required argument": Block({}, {"rule": Nested(Nesting.SINGLE, STRICT_RULE)}),
    "group": Block({}, {"rule": Nested(Nesting.GROUP, RULE)}),
    "list": Block({}, {"rule": Nested(Nesting.LIST, RULE)}),
    "set": Block({}, {"rule": Nested(Nesting.SET, RULE)}),
    "list argument": Block({"rule": Attribute(list_type(RULE_TYPE), optional=True)}),
    "set argument": Block({"rule": Attribute(set_type(RULE_TYPE), optional=True, computed=True)}),
}


def decoded(text, shape):
    body = parse_body(Source("main.tf", text))
    return Decoder(body, shape, None).decode(Scope({"later": ANYTHING}, NO_FUNCTIONS))


def dynamic(for_each):
    return f'dynamic "rule" {{\n for_each = {for_each}\n content {{ port = rule.value }}\n}}\n'


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("ports", [[], [22]])
def test_a_dynamic_block_gives_what_its_blocks_give_written_out(name, ports):
    written_out = "".join(f"rule {{ port = {port} }}\n" for port in ports)
    assert decoded(dynamic(ports), SHAPES[name]) == decoded(written_out, SHAPES[name])


def test_only_an_explicit_empty_list_asks_to_remove_every_rule():
    shape = SHAPES["set argument"]
    assert to_plain(decoded(dynamic([]), shape)) == {"rule": None}
    assert to_plain(decoded("rule = []", shape)) == {"rule": []}


def test_no_blocks_do_not_satisfy_a_required_argument():
    shape = Block({"rule": Attribute(set_type(RULE_TYPE), required=True)})
    with pytest.raises(TrueupError, match="Missing required argument"):
        decoded(dynamic([]), shape)


@pytest.mark.parametrize("name", ["single", "list", "set"])
def test_an_unknown_for_each_leaves_the_number_of_blocks_open(name):
    assert not decoded(dynamic("later"), SHAPES[name]).data["rule"].is_known


@pytest.mark.parametrize("name", ["list argument", "set argument"])
def test_an_unknown_for_each_gives_an_argument_one_block_of_unknowns(name):
    (rule,) = decoded(dynamic("later"), SHAPES[name]).data["rule"].data
    assert rule.is_known and not rule.data["port"].is_known


def test_a_sensitive_for_each_marks_the_arguments_and_not_the_block():
    text = 'dynamic "rule" {\n for_each = secret\n content { port = 22 }\n}\n'
    scope = Scope({"secret": tuple_of([TRUE]).marked(SENSITIVE)}, NO_FUNCTIONS)
    value = Decoder(parse_body(Source("main.tf", text)), SHAPES["list"], None).decode(scope)
    assert marked_paths(value) == [("rule", integer(0), "port")]
