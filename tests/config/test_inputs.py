import pytest

from trueup.base.diagnostics import TrueupError
from trueup.config.loading.inputs import Inputs, VariableFlag, prepare_variable
from trueup.config.loading.load import load_module
from trueup.values.json import to_plain

SECRET = 'variable "port" { default = 1 }\nvariable "pin" {\ntype = map(number)\nsensitive = true\n}\n'


@pytest.fixture
def resolve(files, write, warned):
    """The final value of each variable."""

    def final_values(declarations, texts=None, flags=(), **env):
        write({"main.tf": declarations} | (texts or {}))
        files.workdir.env.update(env)
        module = load_module(files, ".", warned.append)
        given = Inputs.gather(files, [VariableFlag(*flag) for flag in flags]).resolve(module, warned.append)
        return {
            name: prepare_variable(
                variable, *((given[name].value, given[name].span) if name in given else [None])
            )
            for name, variable in module.variables.items()
        }

    return final_values


def test_precedence(resolve):
    layers = ["terraform.tfvars", "a.auto.tfvars", "b.auto.tfvars", "flag.tfvars"]
    texts = {layer: "".join(f'{n} = "{layer}"\n' for n in "bcdef"[i:]) for i, layer in enumerate(layers)}
    flags = [("var", "e=lost"), ("var-file", "flag.tfvars"), ("var", "f=a=b")]
    declarations = "".join(f'variable "{name}" {{}}\n' for name in "abcdef")
    values = resolve(declarations, texts, flags, TF_VAR_a="env", TF_VAR_b="env", TF_VAR_other="[")
    assert [value.data for value in values.values()] == ["env", *layers, "a=b"]


@pytest.mark.parametrize(
    ("settings", "text", "expected"),
    [
        ("", "[1]", "[1]"),
        ("type = string", '"a"', '"a"'),
        ("type = number", "007", 7),
        ("type = any", "[1]", [1]),
        ("type = list", '[1, "a"]', ["1", "a"]),
        ("type = object({ a = optional(number, 2) })", "{}", {"a": 2}),
        ("type = any\ndefault = 1", "null", None),
        ("type = any\ndefault = 1\nnullable = false", "null", 1),
    ],
)
def test_the_type_decides_how_a_flag_is_read(resolve, settings, text, expected):
    assert (
        to_plain(resolve(f'variable "a" {{\n{settings}\n}}', flags=[("var", f"a={text}")])["a"]) == expected
    )


def test_undeclared_values_in_files_only_warn(resolve, warned):
    resolve('variable "name" { default = 1 }', {"terraform.tfvars": "nam = 1\nb = 2\nc = 3\nd = 4"})
    assert [d.summary for d in warned] == ["Value for undeclared variable"] * 2 + [
        "Values for undeclared variables"
    ]
    assert 'Did you mean "name"?' in warned[0].detail


@pytest.mark.parametrize(
    ("texts", "flags", "message"),
    [
        ({}, [], "main.tf:1.*No value for required variable"),
        ({}, [("var", "b=1")], "Value for undeclared variable"),
        ({}, [("var", "a")], "Invalid -var option"),
        ({}, [("var", "a =1")], "Remove the space"),
        ({}, [("var", "a=x")], "main.tf:1.*Invalid value for input variable"),
        ({}, [("var-file", "absent.tfvars")], "absent.tfvars can't be read"),
        ({"terraform.tfvars": '\na = "x"'}, [], "terraform.tfvars:2.*Invalid value for input variable"),
        ({"terraform.tfvars": "a = var.b"}, [], "terraform.tfvars:1"),
        ({"terraform.tfvars": 'variable "a" {}'}, [], "Variable declaration in .tfvars file"),
        ({"terraform.tfvars": "a = 1".encode("utf-16")}, [], "UTF-16"),
    ],
)
def test_refused(resolve, texts, flags, message):
    with pytest.raises(TrueupError, match=message):
        resolve('variable "a" { type = number }', texts, flags)


@pytest.mark.parametrize(
    ("texts", "flags", "place"),
    [
        ({"a.auto.tfvars": '\npin = { hunter2 = "hunter2" }'}, [], "on a.auto.tfvars line 2"),
        ({"a.auto.tfvars": "pin = hunter2"}, [], "on a.auto.tfvars line 1"),
        ({"a.auto.tfvars": 'pin = "hunter2'}, [], "on a.auto.tfvars line 1"),
        ({"a.auto.tfvars": "pin = 1\npin = hunter2"}, [], "on a.auto.tfvars line 2"),
        ({"a.auto.tfvars": b'pin = "hunter2\xf8"'}, [], "on a.auto.tfvars line 1"),
        ({"a.auto.tfvars.json": '{"pin": hunter2}'}, [], "on a.auto.tfvars.json line 1"),
        ({}, [("var", "pin=hunter2")], "with -var"),
        ({}, [("var", 'pin={hunter2="a"}')], "main.tf:2"),
        ({}, [("var", "hunter2")], "-var"),
    ],
)
def test_errors_never_show_a_secret(resolve, texts, flags, place):
    with pytest.raises(TrueupError, match=place) as raised:
        resolve(SECRET, texts, flags)
    snippets = [d.span.source.text for d in raised.value.diagnostics if d.span]
    assert "hunter2" not in f"{raised.value} {snippets}"


def test_a_value_that_shares_a_line_with_a_secret_has_no_span(files, write):
    write({"main.tf": SECRET, "terraform.tfvars.json": '{"port": 2, "pin": {"a": 1}}'})
    given = Inputs.gather(files, []).resolve(load_module(files, ".", None), None)
    assert (given["port"].span, given["port"].origin) == (None, "on terraform.tfvars.json line 1")


def test_marks(resolve):
    values = resolve(SECRET, flags=[("var", "pin={}")])
    assert (values["pin"].is_sensitive, values["port"].is_sensitive) == (True, False)
