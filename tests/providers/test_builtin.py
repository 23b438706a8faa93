"""Each built-in provider and its real plugin get the same calls, and must give the same answers."""

import os
import re
from contextlib import ExitStack

import bcrypt
import pytest

from tests.providers.driver import driving, plain, plugin
from trueup.base.addresses import Mode
from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.hcl.evaluation.scope import FunctionError
from trueup.providers.builtin.table import BUILTIN_VERSIONS

pytestmark = pytest.mark.real_parts

NAMES = ["local", "null", "random", "time"]
REFUSED = "refused"
BASE, FAR = "2020-01-31T10:20:30Z", "2090-01-31T10:20:30+02:00"


@pytest.fixture(scope="module")
def sides(plugin_mirror, tmp_path_factory):
    """For each provider, the plugin and the built-in, each in a folder of its own."""
    with ExitStack() as stack:

        def start(package):
            root = tmp_path_factory.mktemp("root")
            (root / "given.bin").write_bytes(b"a\xe2\x82b\xff")
            (root / "given.txt").write_text("héllo\n")
            workdir = Workdir(root, {**os.environ, "XDG_CACHE_HOME": str(root / "cache")}, root.parent)
            driver = stack.enter_context(driving(workdir, package))
            driver.root = root
            return driver

        packages = {name: plugin(plugin_mirror, name) for name in NAMES}
        assert all(BUILTIN_VERSIONS[package.source] == package.version for package in packages.values())
        yield {
            name: (start(package), start(package._replace(executable=None)))
            for name, package in packages.items()
        }


def agreed(sides, type, ask):
    def outcome(side):
        try:
            return ask(side)
        except (TrueupError, FunctionError):
            return REFUSED

    real, ours = map(outcome, sides[type.partition("_")[0]])
    assert ours == real
    return ours


def outline(schema):
    flags = ("type", "required", "optional", "computed", "sensitive", "write_only", "deprecated", "nested")
    types = {
        (mode, name): (
            found.version,
            found.identity,
            found.block.deprecated,
            found.block.blocks,
            {
                key: [getattr(attribute, flag) for flag in flags]
                for key, attribute in found.block.attributes.items()
            },
        )
        for mode in Mode
        for name, found in schema.types[mode].items()
    }
    functions = {
        name: ([(p.name, p.type, p.allow_null, p.allow_unknown) for p in f.parameters], f.variadic, f.returns)
        for name, f in schema.functions.items()
    }
    return schema.provider.type, types, functions


@pytest.mark.parametrize("name", NAMES)
def test_schemas_match(sides, name):
    agreed(sides, name, lambda side: outline(side.schema))


FILE = {"filename": "f", "content": "x"}
NO_KINDS = {"length": 4, "upper": False, "lower": False, "special": False}
VALIDATIONS = [
    ("local_file", FILE, 0),
    ("local_file", {"filename": "f"}, REFUSED),
    ("local_file", {"filename": "f", "content": ...}, 0),
    ("local_file", {**FILE, "source": "s"}, REFUSED),
    ("local_file", {**FILE, "source": ...}, 0),
    ("local_file", {**FILE, "source": "s", "filename": ...}, REFUSED),
    ("local_file", {"filename": "f", "sensitive_content": "x"}, 1),
    ("local_file", {**FILE, "id": "x"}, REFUSED),
    ("local_file", {**FILE, "filename": None}, REFUSED),
    *[("local_file", {**FILE, "file_permission": mode}, 0) for mode in ("644", "0600", "+644", ...)],
    *[
        ("local_file", {**FILE, "directory_permission": mode}, REFUSED)
        for mode in ("64", "1777", "0888", "00644", "")
    ],
    ("local_sensitive_file", {**FILE, "content_base64": "eA=="}, REFUSED),
    ("random_string", {"length": 0}, REFUSED),
    ("random_string", {"length": 1.5}, REFUSED),
    ("random_string", {"length": 2**63}, REFUSED),
    ("random_string", {"length": 3, "min_upper": 2, "min_lower": 2}, REFUSED),
    ("random_string", {"length": 3, "min_upper": 5, "min_lower": ...}, 0),
    ("random_string", {"length": 3, "number": True}, 1),
    ("random_password", NO_KINDS, 0),
    ("random_password", {**NO_KINDS, "numeric": False}, REFUSED),
    ("random_password", {**NO_KINDS, "number": False}, REFUSED),
    ("random_bytes", {"length": 0}, REFUSED),
    ("time_static", {"rfc3339": "2020-01-01"}, REFUSED),
    ("time_static", {"rfc3339": "2020-02-30T00:00:00Z"}, REFUSED),
    ("time_offset", {}, REFUSED),
    ("time_offset", {"offset_days": ...}, 0),
    ("time_rotating", {}, REFUSED),
    ("time_rotating", {"rotation_days": 0}, REFUSED),
    ("time_sleep", {}, REFUSED),
    ("time_sleep", {"create_duration": "1h30m"}, REFUSED),
    ("time_sleep", {"destroy_duration": "1.5s"}, 0),
]


@pytest.mark.parametrize(("type", "config", "warnings"), VALIDATIONS)
def test_validation(sides, type, config, warnings):
    assert agreed(sides, type, lambda side: len(side.validate(type, config))) == warnings


KEEPERS = [
    {"keepers": k} for k in ({}, {"a": None}, {"a": "1"}, {"a": "1", "b": None}, {"a": "2"}, ..., None)
]
TRIGGERS = [{"triggers": t} for t in ({}, {"a": None}, {"a": "1"}, ..., None)]
CHARACTERS = [
    *KEEPERS,
    {"length": 9},
    {"length": ...},
    {"numeric": False},
    {"number": False},
    {"numeric": ...},
    {"numeric": True, "number": False},
    {"special": False},
    {"special": True},
    {"min_upper": 1},
    *[{"override_special": text} for text in ("", "é!", ..., None)],
]
# A type, a configuration, and edits to it. Each is planned on top of each other.
LIVES = [
    ("null_resource", {}, TRIGGERS),
    (
        "local_file",
        FILE,
        [{"content": "y"}, {"content": ...}, {"filename": "d/e/f"}, {"file_permission": "0600"}],
    ),
    (
        "local_sensitive_file",
        FILE,
        [{"directory_permission": "0700"}, {"content": None, "source": "given.txt"}],
    ),
    ("random_integer", {"min": 1, "max": 9}, [*KEEPERS, {"max": 10}, {"seed": "s"}]),
    (
        "random_shuffle",
        {"input": ["a", "b"]},
        [{"input": ["b"]}, {"result_count": 1}, {"keepers": {"a": None}}],
    ),
    (
        "random_pet",
        {},
        [{"length": 3}, {"length": 2}, {"prefix": "p"}, {"separator": "_"}, {"keepers": {"a": "1"}}],
    ),
    ("random_id", {"byte_length": 4}, [{"byte_length": 5}, {"prefix": "p"}, {"keepers": {}}]),
    ("random_bytes", {"length": 4}, [*KEEPERS, {"length": 5}]),
    *[(type, {}, KEEPERS) for type in ("random_uuid", "random_uuid4", "random_uuid7")],
    ("random_string", {"length": 8}, CHARACTERS),
    ("random_password", {"length": 8}, [{"length": 9}, {"numeric": False}]),
    ("time_static", {}, [*TRIGGERS, {"rfc3339": BASE}, {"rfc3339": FAR}, {"rfc3339": ...}]),
    (
        "time_offset",
        {"offset_days": 1},
        [*TRIGGERS, {"offset_days": 2}, {"offset_months": 1}, {"base_rfc3339": BASE}],
    ),
    (
        "time_rotating",
        {"rotation_days": 1},
        [
            *TRIGGERS,
            {"rotation_days": 2},
            {"rotation_hours": 3},
            {"rfc3339": FAR},
            {"rotation_days": None, "rotation_rfc3339": FAR},
        ],
    ),
    (
        "time_sleep",
        {"create_duration": "1ms"},
        [*TRIGGERS, {"create_duration": "2ms"}, {"destroy_duration": "1ms"}],
    ),
]


def planned(side, type, config, prior):
    plan = side.plan(type, config, prior)
    return plain(plan.value), plan.requires_replace


@pytest.mark.parametrize(("type", "base", "edits"), LIVES, ids=[life[0] for life in LIVES])
def test_plans_match_and_either_takes_over_the_others_state(sides, type, base, edits):
    configs = [base, *(base | edit for edit in edits)]
    pair = sides[type.partition("_")[0]]
    for first in configs:
        if (
            agreed(sides, type, lambda side, first=first: planned(side, type, first, None)) == REFUSED
            or ... in first.values()
        ):
            continue
        for made in [side.apply(type, first) for side in pair]:
            assert agreed(sides, type, lambda side, made=made: side.take_over(type, made).value) == made.value
            assert planned(pair[0], type, first, made) == (plain(made.value), [])
            for config in configs:
                outcome = agreed(sides, type, lambda side, c=config, made=made: planned(side, type, c, made))
                if (
                    outcome != REFUSED
                    and not outcome[1]
                    and ... not in config.values()
                    and outcome[0] != plain(made.value)
                ):
                    agreed(sides, type, lambda side, c=config, made=made: side.apply(type, c, made).value)
        assert agreed(sides, type, lambda side, made=made: side.destroy(type, made).value.is_null)


CREATIONS = [
    *[
        ("random_integer", {"min": low, "max": high, "seed": seed})
        for seed in ("apples", "pears", "é", "0")
        for low, high in (
            (1, 6),
            (0, 255),
            (-5, -5),
            (0, 2**31 - 2),
            (0, 2**31 - 1),
            (1, 2**30 + 5),
            (-(2**61), 2**61 + 9),
        )
    ],
    *[
        ("random_shuffle", {"input": list(items), "seed": "s", "result_count": count})
        for items in ("abcdefg", "", "a")
        for count in (None, 0, 3, 1500)
    ],
    ("random_shuffle", {"input": ["a", None], "seed": "t"}),
    ("local_file", {"filename": "b", "content_base64": "AAEC\n/w=="}),
    ("local_file", {"filename": "b", "source": "given.bin"}),
    ("local_file", {"filename": "b", "sensitive_content": ""}),
    *[
        ("time_static", {"rfc3339": text})
        for text in (BASE, FAR, "2020-01-01T00:00:00.5+00:00", "0000-01-01T00:00:00Z")
    ],
    *[
        ("time_offset", {"base_rfc3339": base, **offsets})
        for base in (BASE, FAR, "2020-02-29T23:59:59+00:00")
        for offsets in (
            {"offset_months": 1},
            {"offset_years": -1},
            {"offset_months": -13, "offset_days": 1, "offset_seconds": 1},
            {"offset_hours": 0},
        )
    ],
    ("time_rotating", {"rfc3339": FAR, "rotation_months": 1, "rotation_days": 3}),
    ("time_rotating", {"rfc3339": FAR, "rotation_years": 1, "rotation_minutes": 3}),
    ("time_rotating", {"rfc3339": BASE, "rotation_rfc3339": FAR}),
]


@pytest.mark.parametrize(("type", "config"), CREATIONS)
def test_created_values_match(sides, type, config):
    assert agreed(sides, type, lambda side: side.apply(type, config).value) != REFUSED


@pytest.mark.parametrize(
    ("type", "config"),
    [
        ("random_integer", {"min": 2, "max": 1}),
        ("local_file", {"filename": "b", "content_base64": "not base64"}),
        ("local_file", {"filename": "b", "source": "absent"}),
        ("local_file", {"filename": "given.txt/b", "content": ""}),
    ],
)
def test_failed_creation_leaves_nothing(sides, type, config):
    def attempt(side):
        applied = side.attempt(type, config)
        return applied.value.is_null, [found.summary for found in applied.diagnostics]

    assert agreed(sides, type, attempt)[0]


@pytest.mark.parametrize(
    ("type", "config", "attribute", "pattern"),
    [
        ("null_resource", {}, "id", r"\d{1,19}"),
        ("random_pet", {"length": 3, "prefix": "P", "separator": "_"}, "id", r"P(_[a-z]+){3}"),
        ("random_pet", {"length": 0}, "id", "[a-z]+-[a-z]+"),
        ("random_id", {"byte_length": 4, "prefix": "p-"}, "b64_url", r"p-[\w-]{6}"),
        ("random_bytes", {"length": 3}, "hex", "[0-9a-f]{6}"),
        ("random_uuid4", {}, "result", r"\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}"),
        ("random_uuid7", {}, "result", r"0\w{7}-\w{4}-7\w{3}-[89ab]\w{3}-\w{12}"),
        ("random_string", {**NO_KINDS, "length": 40}, "result", r"\d{40}"),
        ("random_string", {"length": 5, "min_special": 5, "override_special": "é"}, "result", "é{5}"),
        ("random_string", {"length": 2, "min_upper": 1, "min_numeric": 1}, "id", r"[A-Z]\d|\d[A-Z]"),
        ("random_password", {"length": 80}, "bcrypt_hash", r"\$2a\$10\$.{53}"),
    ],
)
def test_random_values_have_one_form(sides, type, config, attribute, pattern):
    assert (
        agreed(
            sides,
            type,
            lambda side: bool(re.fullmatch(pattern, plain(side.apply(type, config).value)[attribute])),
        )
        is True
    )


UUID = "AABBCCDD-eeff-0011-2233-445566778899"
IMPORTS = {
    "null_resource": ["x"],
    "local_file": ["given.txt"],
    "random_pet": ["x"],
    "random_integer": ["5,1,9", "+5,-1,9,seed", "5,1", "a,1,9", "1_0,1,99"],
    "random_id": ["p-9hUg", "a,b,p-9hUg", ",AA", "p-9hUg==", "A"],
    "random_bytes": ["AAEC/w==", "AAEC/w", "!"],
    "random_string": ["héllo", ""],
    "random_password": ["secret"],
    "random_uuid": [UUID, UUID.replace("-", ""), "x"],
    "random_uuid4": [UUID, UUID.replace("-", ""), f"urn:uuid:{UUID}", f"{{{UUID}}}", "x"],
    "random_uuid7": [UUID],
    "time_static": [BASE, "2020-01-01T00:00:00.5+00:00", "x"],
    "time_offset": [f"{BASE},1,1,,,,-5", f"{BASE},,,,,,", f"{BASE},1", "x,1,,,,,"],
    "time_rotating": [f"{BASE},{FAR}", f"{FAR},,1,2,,", f"{BASE},,,1,,", f"{BASE},", f"{FAR},,,,,"],
    "time_sleep": ["1h30m,", ",5s", "1s,2s", ",", "x,", "1s,x", "1s"],
}


@pytest.mark.parametrize(("type", "id"), [(type, id) for type, ids in IMPORTS.items() for id in ids])
def test_imports_match(sides, type, id):
    def imported(side):
        found = plain(side.import_(type, id).value)
        if found and type == "random_password":
            assert bcrypt.checkpw(id.encode(), found.pop("bcrypt_hash").encode())
        return found and found | ({"id": None} if type == "time_sleep" else {})

    agreed(sides, type, imported)


OLD = {"id": "none", "result": "abc", "number": False, "special": None, "override_special": ""}
RIGHT, WRONG = (bcrypt.hashpw(text, bcrypt.gensalt(4, b"2a")).decode() for text in (b"abc", b"other"))


@pytest.mark.parametrize(
    ("type", "version", "stored"),
    [
        ("random_string", 1, OLD),
        ("random_string", 2, OLD | {"gone": 1}),
        ("random_string", 3, OLD),
        ("random_password", 0, OLD),
        ("random_password", 1, OLD | {"bcrypt_hash": WRONG, "length": 7}),
        ("random_password", 2, OLD | {"bcrypt_hash": RIGHT, "numeric": True}),
        ("random_password", 2, OLD | {"bcrypt_hash": WRONG}),
        ("local_file", 0, {"id": "1", "filename": "f", "content": "x"}),
        ("local_file", 0, {"filename": ["f"]}),
    ],
)
def test_upgrades_match(sides, type, version, stored):
    def upgraded(side):
        found = plain(side.upgrade(type, version, stored).value)
        if found.get("bcrypt_hash") not in (None, RIGHT, WRONG):
            found["bcrypt_hash"] = bcrypt.checkpw(b"abc", found["bcrypt_hash"].encode())
        return found

    agreed(sides, type, upgraded)


def test_files_are_made_checked_and_removed_alike(sides):
    def life(side):
        config = {
            "filename": "p/q/r",
            "content": "é",
            "file_permission": "0640",
            "directory_permission": "0710",
        }
        made, path = side.apply("local_file", config), side.root / "p/q/r"
        seen = [path.read_bytes(), [part.stat().st_mode for part in (path, *path.parents[:2])]]
        path.write_text("edited")
        seen.append(side.read("local_file", made).value.is_null)
        side.destroy("local_file", made)
        return [*seen, path.exists(), side.read("local_file", made).value.is_null]

    assert agreed(sides, "local", life)[2:] == [True, False, True]


def shell(text, **more):
    return {"command": "sh", "arguments": ["-c", None, text], **more}


COMMANDS = [
    shell("cat given.txt -; echo no >&2", stdin="in"),
    shell("pwd", working_directory="/"),
    shell("exit 3"),
    shell("exit 3", allow_non_zero_exit_code=True),
    shell("true", working_directory="absent"),
    {"command": "./given.txt"},
    {"command": "no-such-program"},
]


@pytest.mark.parametrize(
    ("type", "config"),
    [
        *[("local_command", command) for command in COMMANDS],
        *[("local_file", {"filename": name}) for name in ("given.txt", "given.bin", "absent", ".")],
        ("local_sensitive_file", {"filename": "given.txt"}),
        ("null_data_source", {}),
        ("null_data_source", {"inputs": {"a": "b"}, "has_computed_default": "mine"}),
    ],
)
def test_data_sources_match(sides, type, config):
    agreed(sides, type, lambda side: plain(side.read_data(type, config).value) | {"random": None})


@pytest.mark.parametrize(
    ("type", "config"),
    [
        *[("local_command", c) for c in COMMANDS],
        ("random_bytes", {"length": 6}),
        ("random_password", NO_KINDS),
    ],
)
def test_ephemerals_match(sides, type, config):
    drawn = ("base64", "hex", "result", "bcrypt_hash")
    agreed(
        sides,
        type,
        lambda side: {
            k: len(v) if k in drawn else v for k, v in plain(side.open(type, config).value).items()
        },
    )


@pytest.mark.parametrize(
    "config", [shell("echo $A", environment={"A": "b"}), shell("exit 1"), {"command": "no-such"}]
)
def test_actions_match(sides, config):
    agreed(sides, "local", lambda side: side.invoke("local_command", config))


@pytest.mark.parametrize(
    ("provider", "name", "argument"),
    [
        *[
            ("local", "direxists", path)
            for path in (".", "absent", "given.txt", "given.txt/x", "absent/..", "")
        ],
        *[
            ("time", "rfc3339_parse", text)
            for text in (BASE, FAR, "2021-01-03T00:00:00.9-08:00", "2024-12-30T1:00:00Z", "x")
        ],
        *[("time", "unix_timestamp_parse", n) for n in (0, -1, 1690328596, 10**12, 1.5)],
        *[
            ("time", "duration_parse", text)
            for text in ("1h30m", "-1.5us", "0", "100ms", "1d", "", "3000000h")
        ],
    ],
)
def test_functions_match(sides, provider, name, argument):
    agreed(sides, provider, lambda side: side.call(name, argument))
