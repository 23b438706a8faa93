"""Plugins' processes, the connection to them, and the cache of their schemas."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import boto3
import pytest
from hpack import Encoder

from tests.providers.driver import REPOSITORY, SAMPLE, driving, plain, plugin, script, serving_script
from trueup.base.addresses import Mode, ProviderConfig
from trueup.base.diagnostics import TrueupError
from trueup.providers.package import Package
from trueup.providers.plugin import cache, link, process
from trueup.providers.plugin.endpoint import COOKIE, COOKIE_NAME
from trueup.providers.plugin.http2 import Call, CallFailed
from trueup.providers.plugin.link import Link
from trueup.providers.plugin.log import PluginLog
from trueup.providers.pool import ProviderPool
from trueup.providers.protocol import RawObject
from trueup.values.json import encode


def with_env(workdir, **variables):
    return replace(workdir, env={**workdir.env, **variables})


def counted(workdir, package):
    """The plugin, behind a script that notes the process ID of each launch."""
    launches = workdir.root / "launches"
    launches.touch()
    wrapper = script(
        workdir.root / "wrapper", f'#!/bin/sh\necho $$ >> "{launches}"\nexec "{package.executable}"\n'
    )
    return package._replace(executable=wrapper), lambda: list(map(int, launches.read_text().split()))


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def in_pool(workdir, package, use):
    async def main():
        async with ProviderPool(workdir, {package.source: package}, None) as pool:
            return await use(pool)

    return asyncio.run(main())


def test_one_configuration_costs_one_process_and_none_is_left(workdir, plugin_mirror):
    package, launches = counted(workdir, plugin(plugin_mirror, "null"))

    async def use(pool):
        pool.prestart()
        keys = [None, "a", "a", None, "b"]
        return await asyncio.gather(*[pool.instance(package.source, key) for key in keys])

    *shared, other = in_pool(workdir, package, use)
    assert len(set(shared)) == 1 and other not in shared
    assert len(launches()) == 2 and not any(map(is_running, launches()))


def test_processes_launched_ahead_are_used_or_ended(workdir, plugin_mirror):
    package, launches = counted(workdir, plugin(plugin_mirror, "null"))

    async def use(pool):
        pool.prestart()
        pool.prestart(ProviderConfig((), package.source, alias) for alias in "abcab")
        assert eventually(lambda: len(launches()) == 3)
        return await asyncio.gather(*[pool.instance(package.source, key) for key in "ab"])

    assert len(set(in_pool(workdir, package, use))) == 2
    assert len(launches()) == 3 and not any(map(is_running, launches()))


def test_a_retired_instance_is_ended_and_its_key_gets_a_new_process(workdir, plugin_mirror):
    package, launches = counted(workdir, plugin(plugin_mirror, "null"))

    async def use(pool):
        first = await pool.instance(package.source, "a")
        await pool.retire([ProviderConfig((), package.source)])
        assert eventually(lambda: len(launches()) == 2 and not is_running(launches()[0]))
        assert await pool.instance(package.source, "a") is not first

    in_pool(workdir, package, use)
    assert len(launches()) == 2 and not any(map(is_running, launches()))


HOST = """
import os, sys, signal
from pathlib import Path
from tests.providers.driver import SAMPLE, driving
from trueup.providers.package import Package
from trueup.base.workdir import Workdir

signal.signal(signal.SIGINT, lambda *_: None)
workdir = Workdir(Path.cwd(), dict(os.environ), Path.cwd())
with driving(workdir, Package(SAMPLE, "1", Path("wrapper").absolute())) as null:
    while True:
        print(null.apply("null_resource", {}).value.is_present, flush=True)
        input()
"""


def test_plugins_miss_ctrl_c_but_not_the_death_of_trueup(workdir, plugin_mirror):
    real = plugin(plugin_mirror, "null").executable
    script(
        workdir.root / "wrapper",
        f'#!/bin/sh\nsleep 600 &\necho $$ $! $PLUGIN_UNIX_SOCKET_DIR > notes\n"{real}"\n',
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = {**workdir.env, "PYTHONPATH": str(REPOSITORY)}
    with subprocess.Popen(
        [sys.executable, "-c", HOST], cwd=workdir.root, env=env, start_new_session=True, **pipes
    ) as host:
        try:
            assert host.stdout.readline() == "True\n"
            *pids, folder = (workdir.root / "notes").read_text().split()
            assert Path(folder).stat().st_mode & 0o777 == 0o700
            assert os.getpgid(int(pids[0])) != host.pid
            os.killpg(host.pid, signal.SIGINT)
            print(file=host.stdin, flush=True)
            assert host.stdout.readline() == "True\n" and all(map(is_running, pids))
        finally:
            host.kill()
    assert eventually(lambda: not any(map(is_running, pids)) and not Path(folder).exists())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "#!/bin/sh\nseq 100 >&2; exit 7",
            r"(?s)exited with status 7 before its handshake.*log:\s+71\n.*100$",
        ),
        ("#!/bin/sh\necho waiting >&2; sleep 600", r"(?s)no handshake in 2 seconds.*waiting"),
        ("#!/bin/sh\necho Usage: thing; sleep 600", "not a plugin's handshake: 'Usage: thing'"),
        ("#!/bin/sh\necho '1|4|unix|socket|grpc|'; sleep 600", "speaks plugin protocol 4"),
        (
            "#!/bin/sh\necho '1|6|unix|socket|grpc|MIIB'; sleep 600",
            "certificate in its handshake can't be read",
        ),
        (
            '#!/bin/sh\ns=$PLUGIN_UNIX_SOCKET_DIR/s; touch $s; echo "1|6|unix|$s|grpc|"; sleep 600',
            "nothing answers",
        ),
        ("not a program", "can't be run"),
    ],
)
def test_a_plugin_that_does_not_start(workdir, monkeypatch, text, message):
    monkeypatch.setattr(process, "START_SECONDS", 2)

    async def use(pool):
        pool.prestart()
        await pool.instance(SAMPLE)

    with pytest.raises(TrueupError, match=message):
        in_pool(workdir, Package(SAMPLE, "1", script(workdir.root / "plugin", text)), use)


def test_a_crash_gives_the_end_of_the_log(workdir):
    with driving(workdir, Package(SAMPLE, "1", serving_script(workdir.root / "plugin"))) as sample:
        for _ in range(2):
            with pytest.raises(
                TrueupError, match=r"(?s)did not respond.*signal 9.*panic: out of things"
            ) as caught:
                sample.attempt("sample_thing", {"name": "a", "note": "crash early"})
            assert "request body" not in str(caught.value)
        sample.run(sample.provider.stop())


@pytest.mark.parametrize(
    "entry",
    [
        "2024/01/02 03:04:05 [DEBUG] Request:\nAuthorization: s3cret\n\ns3cret\n",
        '{"@level":"debug","@message":"' + "s3cret " * 10_000 + '"}\n',
        "2024/01/02 03:04:05 [TRACE] Response:\n" + "s3cret\n" * 10_000,
    ],
    ids=["several lines", "longer than is kept", "both"],
)
def test_no_part_of_a_debug_entry_is_shown(workdir, entry):
    log = PluginLog(with_env(workdir, TF_LOG=""), SAMPLE)
    log.add(f'{entry}2024/01/02 03:04:06 [WARN] low\non memory\n{{"@level":"debug"}}\nbye\n'.encode())
    assert log.ending().split("\n")[2:] == ["  2024/01/02 03:04:06 [WARN] low", "  on memory", "  bye"]


def test_an_import_names_the_other_types_that_came_with_it(workdir, plugin_mirror, monkeypatch):
    with driving(workdir, plugin(plugin_mirror, "random")) as random:
        call = random.provider._call

        async def with_another(*arguments):
            reply = await call(*arguments)
            reply.objects.add(type="random_pet")
            return reply

        monkeypatch.setattr(random.provider, "_call", with_another)
        (stub,) = random.run(random.provider.import_object("random_id", "p-9hUg"))
    assert "random_pet" in stub.warnings[0].detail


def test_a_failure_with_a_long_message():
    call = Call(1, b"", 0)
    call.trailers = Encoder().encode({"grpc-status": "2", "grpc-message": "no%20" * 20_000}, huffman=False)
    with pytest.raises(CallFailed, match=r"^no no "):
        call.reply()


def test_functions_outlive_a_connection_that_was_dropped_as_idle(workdir, plugin_mirror):
    with driving(workdir, plugin(plugin_mirror, "local")) as local:
        for _ in range(2):
            assert plain(local.call("direxists", ".")) is True
            local.provider._link._channel._blocking[0].shutdown(socket.SHUT_RDWR)


def test_a_call_that_the_plugin_lacks(workdir):
    with driving(workdir, Package(SAMPLE, "1", serving_script(workdir.root / "plugin"))) as sample:
        stored = RawObject(1, b"{}", identity=b"{}", identity_version=-1)
        with pytest.raises(TrueupError, match="does not support UpgradeResourceIdentity"):
            sample.run(sample.provider.upgrade("sample_thing", stored))


def test_large_calls_share_a_connection(workdir, plugin_mirror):
    with driving(workdir, plugin(plugin_mirror, "null")) as null:
        sizes = [0, 16_380, 65_535, 6_000_000, 70_000, 1]
        configs = [
            null.config("null_data_source", {"inputs": {"a": "x" * size}}, Mode.DATA) for size in sizes
        ]

        async def read_all():
            calls = [
                asyncio.create_task(null.provider.read_data("null_data_source", c, None)) for c in configs * 2
            ]
            await asyncio.sleep(0)
            for abandoned in calls[: len(sizes)]:
                abandoned.cancel()
            return await asyncio.gather(*calls[len(sizes) :])

        assert [len(plain(read.value)["outputs"]["a"]) for read in null.run(read_all())] == sizes


def test_a_warm_cache_needs_no_process_and_no_schema_call(workdir, plugin_mirror, monkeypatch):
    package, launches = counted(workdir, plugin(plugin_mirror, "random"))

    def resources():
        return list(in_pool(workdir, package, lambda pool: pool.schema(package.source)).types[Mode.MANAGED])

    cold = resources()
    assert (resources(), len(launches())) == (cold, 1)

    (entry,) = (workdir.cache_dir / "schemas/v1").iterdir()
    for damage in (b"", entry.read_bytes()[:-100], entry.read_bytes().replace(b"random_pet", b"random_cat")):
        entry.write_bytes(damage)
        assert resources() == cold
    package.executable.write_text(package.executable.read_text() + "# another build\n")
    assert (resources(), len(launches())) == (cold, 5)

    monkeypatch.delattr(Link, "describe")
    with driving(workdir, package) as random:
        assert random.apply("random_pet", {}).value.is_present


@pytest.mark.slow
def test_a_schema_may_depend_on_the_environment(workdir, monkeypatch):
    monkeypatch.setattr(cache, "_KEPT", 2)
    program = serving_script(workdir.root / "plugin")
    beta = """import os; from tests.providers.sample import Process
if os.environ.get("BETA") == "true":
    Sample.register("sample_beta")(type("Beta", (Process,), {}))
"""
    program.write_text(program.read_text().replace("Sample.serve()", f"{beta}Sample.serve()"))
    official = SAMPLE._replace(namespace="hashicorp")
    package, launches = counted(workdir, Package(official, "1", program))

    def has_beta(**variables):
        schema = in_pool(with_env(workdir, **variables), package, lambda pool: pool.schema(official))
        return "sample_beta" in schema.types[Mode.DATA]

    assert [has_beta(), has_beta(BETA="true"), has_beta(BETA="false")] == [False, True, False]
    assert not has_beta(BETA="other", TF_VAR_name="a", EMPTY="") and len(launches()) == 3
    assert len(list((workdir.cache_dir / "schemas/v1").iterdir())) == 2


def test_a_plugin_of_another_maker_is_always_asked_for_its_schema(workdir, plugin_mirror):
    package, launches = counted(workdir, plugin(plugin_mirror, "null")._replace(source=SAMPLE))
    for _ in range(2):
        in_pool(workdir, package, lambda pool: pool.schema(SAMPLE))
    assert len(launches()) == 2


def test_a_cache_that_cannot_be_written(workdir, plugin_mirror):
    (workdir.root / "cache").touch()
    with driving(workdir, plugin(plugin_mirror, "null")) as null:
        assert "null_resource" in null.schema.types[Mode.MANAGED]


@pytest.mark.parametrize(("level", "logged"), [("trace", True), ("", False), ("off", False)])
def test_tf_log(workdir, plugin_mirror, level, logged):
    log = workdir.root / "log"
    log.touch()
    with driving(with_env(workdir, TF_LOG=level, TF_LOG_PATH="log"), plugin(plugin_mirror, "null")) as null:
        null.apply("null_resource", {})
    assert eventually(lambda: ("ApplyResourceChange" in log.read_text()) == logged)


def test_reattaching_leaves_the_provider_running(workdir):
    env = {**workdir.env, COOKIE_NAME: COOKIE}
    command = [serving_script(workdir.root / "plugin")]
    with subprocess.Popen(command, cwd=workdir.root, env=env, stdout=subprocess.PIPE, text=True) as served:
        try:
            address = {"Network": "unix", "String": served.stdout.readline().split("|")[3]}
            entry = {
                str(SAMPLE): {"Protocol": "grpc", "ProtocolVersion": 6, "Pid": served.pid, "Addr": address}
            }
            attached = with_env(workdir, TF_REATTACH_PROVIDERS=json.dumps(entry))
            for _ in range(2):
                with driving(attached, Package(SAMPLE, "1")) as sample:
                    assert plain(sample.read_data("sample_process", {}).value)["pid"] == served.pid
        finally:
            served.terminate()
    with pytest.raises(TrueupError, match="Failed to attach"):
        in_pool(attached, Package(SAMPLE, "1"), lambda pool: pool.schema(SAMPLE))


def test_a_plugin_that_listens_but_never_answers(workdir, monkeypatch):
    monkeypatch.setattr(link, "START_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        text = f"#!/bin/sh\necho '1|5|tcp|127.0.0.1:{deaf.getsockname()[1]}|grpc|'; sleep 600"
        package = Package(SAMPLE, "1", script(workdir.root / "plugin", text))
        with pytest.raises(TrueupError, match=r"nothing answers at .* \(timed out\)"):
            in_pool(workdir, package, lambda pool: pool.schema(SAMPLE))


@pytest.mark.parametrize(
    "text",
    ["{", "[]", '{"a/b": {}}', '{"a/b": {"ProtocolVersion": 4, "Addr": {"Network": "unix", "String": ""}}}'],
)
def test_bad_reattach_settings(workdir, text):
    with pytest.raises(TrueupError, match="Invalid TF_REATTACH_PROVIDERS"):
        ProviderPool(with_env(workdir, TF_REATTACH_PROVIDERS=text), {}, None)


def test_identity_write_only_lists_and_functions_on_aws(workdir, plugin_mirror, moto):
    config = {
        "s3_use_path_style": True,
        "skip_credentials_validation": True,
        "skip_requesting_account_id": True,
    }
    type, settings = (
        "aws_ssm_parameter",
        {"name": "/a", "type": "String", "value_wo": "hidden", "value_wo_version": 1},
    )
    with driving(with_env(workdir, **moto), plugin(plugin_mirror, "aws"), config) as aws:
        assert aws.block(type).attributes["value_wo"].write_only
        aws.validate(type, settings)
        made = aws.apply(type, settings)
        assert "hidden" not in repr(made.value)
        ssm = boto3.client(
            "ssm",
            "us-east-1",
            endpoint_url=moto["AWS_ENDPOINT_URL"],
            aws_access_key_id="test",
            aws_secret_access_key="test",
        )
        assert ssm.get_parameter(Name="/a")["Parameter"]["Value"] == "hidden"
        assert plain(aws.import_(type, made.identity).value)["name"] == "/a"

        async def listed():
            query = aws.config(type, {}, Mode.LIST)
            await aws.provider.validate(Mode.LIST, type, query)
            return [found async for found in aws.provider.list_objects(type, query, True, 10)]

        assert [
            (plain(found.identity)["name"], plain(found.value)["type"]) for found in aws.run(listed())
        ] == [("/a", "String")]
        assert plain(aws.call("arn_parse", "arn:aws:iam::1:role/x"))["service"] == "iam"


INSISTING = '#!/bin/sh\n[ "$PLUGIN_CLIENT_CERT" ] || {{ {otherwise}; }}\nexec "{program}"\n'


@pytest.mark.slow
@pytest.mark.parametrize("otherwise", ["exit 1", "echo '1|6|unix|socket|grpc|MIIB'; exec sleep 600"])
def test_a_plugin_that_insists_on_tls_gets_it(folder, otherwise):
    program = serving_script(folder.path / "sample")
    script(
        folder.path / "bin/terraform-provider-sample", INSISTING.format(otherwise=otherwise, program=program)
    )
    folder.write(f'provider_installation {{\n dev_overrides {{ "{SAMPLE}" = "{folder.path}/bin" }}\n}}', "rc")
    folder.write(f"""
        terraform {{
          required_providers {{ sample = {{ source = "{SAMPLE}" }} }}
        }}
        resource "sample_thing" "it" {{ name = provider::sample::join("-", 1, 2) }}
    """)
    assert '"1-2"' in folder("apply -auto-approve", TF_CLI_CONFIG_FILE=str(folder.path / "rc")).out


def test_a_go_plugin_is_spoken_to_over_tls(folder, plugin_mirror):
    program = next(plugin_mirror.glob("*/hashicorp/time/*/*/terraform-provider-time*"))
    script(folder.path / "bin/terraform-provider-time", INSISTING.format(otherwise="exit 1", program=program))
    folder.write(
        f'provider_installation {{\n dev_overrides {{ "hashicorp/time" = "{folder.path}/bin" }}\n}}', "rc"
    )
    folder.write("""
        terraform {
          required_providers { time = {} }
        }
        resource "time_static" "it" { rfc3339 = "2031-01-01T00:00:00Z" }
        output "year" { value = provider::time::rfc3339_parse(time_static.it.rfc3339).year }
    """)
    assert "year = 2031" in folder("apply -auto-approve", TF_CLI_CONFIG_FILE=str(folder.path / "rc")).out


@pytest.mark.parametrize(
    ("name", "type", "code"),
    [
        ("null", "null_resource", {"triggers": {"é": "<\n>"}}),
        ("random", "random_shuffle", {"input": ["a", "b"]}),
        ("local", "local_file", {"filename": "note", "content": "text"}),
        ("time", "time_offset", {"offset_days": 1}),
        ("tls", "tls_private_key", {"algorithm": "ED25519"}),
    ],
)
def test_an_upgrade_is_left_out_only_where_it_would_change_nothing(workdir, plugin_mirror, name, type, code):
    with driving(workdir, plugin(plugin_mirror, name)) as driver:
        schema, link = driver.schema.types[Mode.MANAGED][type], driver.provider._link
        exact = encode(driver.apply(type, code).value, schema.block.type)
        before = link.calls_made
        unasked = driver.run(driver.provider.upgrade(type, RawObject(schema.version, exact)))
        assert link.calls_made == before
        asked = driver.run(driver.provider.upgrade(type, RawObject(schema.version, exact + b" ")))
        assert link.calls_made == before + 1 and asked == unasked


@pytest.mark.parametrize(("objects", "setting"), [(10, "400"), (2500, "100")])
def test_a_plugin_with_many_objects_collects_its_garbage_sooner(workdir, plugin_mirror, objects, setting):
    null, seen = plugin(plugin_mirror, "null"), workdir.root / "seen"
    text = f'#!/bin/sh\necho $GOGC > "{seen}"\nexec "{null.executable}"\n'
    package = null._replace(executable=script(workdir.root / "wrapper", text))

    async def start():
        async with ProviderPool(workdir, {null.source: package}, None) as pool:
            pool.prestart()
            pool.prestart([ProviderConfig((), null.source)] * objects)
            await pool.instance(null.source)

    asyncio.run(start())
    assert seen.read_text() == f"{setting}\n"
