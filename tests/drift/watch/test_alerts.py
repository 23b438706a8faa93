import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.drift.boxes import BOXES, HOSTILE, applied

pytestmark = pytest.mark.slow

SAMPLE = Path(__file__).parents[2] / "formats/drift-record-1.json"


def metrics(folder):
    lines = (folder.path / "drift.prom").read_text().splitlines()
    own = f'root="{folder.path.name}",workspace="default"'
    pairs = [line.replace(own, "").rsplit(" ", 1) for line in lines if not line.startswith("#")]
    return {name.removeprefix("trueup_drift_"): int(value) for name, value in pairs}


def test_each_change_is_told_once(folder, hook, watch):
    world = applied(folder)
    assert "No drift." in watch(0).out and not hook.bodies
    world.change("a.size", 5)
    assert "appeared  sky_box.a.size" in watch(2).out
    assert hook.news() == ["appeared sky_box.a.size"]
    assert "`sky_box.a.size` changed from `1` to `5`" in hook.bodies[0]["text"]
    assert "appeared" not in watch(2).out and hook.news() == []
    world.change("a.size", 6)
    watch(2)
    assert hook.news() == ["updated sky_box.a.size"]
    world.change("a.size", 1)
    watch(0)
    watch(0)
    assert hook.news() == ["cleared sky_box.a.size"]
    assert len({body["findings"][0]["first_seen"] for body in hook.bodies}) == 1


@pytest.mark.parametrize("status", [500, 302, None])
def test_an_alert_outlasts_a_failed_post_and_its_own_finding(folder, hook, watch, status):
    world = applied(folder)
    world.change("a.size", 5)
    hook.statuses = [status]
    assert "Failed to post" in watch(1, "-metrics=drift.prom").err
    assert metrics(folder)["undelivered_alerts{}"] == 1 and metrics(folder)["check_success{}"] == 0
    world.change("a.size", 1)
    watch(0)
    assert hook.news() == ["appeared sky_box.a.size", "cleared sky_box.a.size"]
    assert hook.refused[0]["findings"][0]["event"] == hook.bodies[0]["findings"][0]["event"]


def test_many_large_findings_go_in_small_posts_at_the_pace_asked(folder, hook, watch):
    applied(folder).change("b.tags", {f"k{n}": "x" * 5000 for n in range(120)})
    hook.statuses = [200, 429, 200, 503]
    watch(1)
    watch(2)
    told = hook.news()
    assert len(told) == len(set(told)) == 120
    assert max(len(json.dumps(body)) for body in hook.bodies) < 50_000


def test_what_could_not_be_read_has_not_cleared(folder, hook, watch):
    world = applied(folder)
    world.change("a.size", 5)
    watch(2)
    hook.news()
    world.change("a.denied", True)
    world.change("b.size", 7)
    for _ in range(2):
        assert "Incomplete" in watch(1, "-metrics=drift.prom").out
    assert hook.news() == ["appeared sky_box.b.size", "failed"]
    assert metrics(folder)['findings{,kind="changed",risk="normal"}'] == 2
    world.change("a.denied")
    watch(2)
    assert hook.news() == ["recovered"]


def test_other_runs_neither_use_up_nor_clear_alerts(folder, hook, watch):
    world = applied(folder)
    world.change("a.size", 5)
    watch(2, TRUEUP_WEBHOOK="")
    watch(2)
    watch(0, "-target=sky_box.b")
    watch(2)
    assert hook.news() == ["appeared sky_box.a.size"]
    world.change("a.size", 1)
    watch(0, TRUEUP_WEBHOOK="")
    watch(0)
    assert hook.news() == ["cleared sky_box.a.size"]


def test_tags_stay_text_and_secrets_reach_nothing(folder, hook, watch):
    world = applied(folder)
    world.change("a.secret", "quince-by-hand")
    for text in HOSTILE:
        world.change(("a", "tags", text), text)
    out = watch(2, "-metrics=drift.prom -record=record.json -html=drift.html").out
    text = hook.bodies[0]["text"]
    assert "&lt;!channel&gt;" in text and "@\u200beveryone" in text and not set("<>\x1b") & set(text)
    lines = text.split("\n")
    assert len(lines) == 6 and all("everyone" not in "".join(line.split("`")[::2]) for line in lines)
    assert set(HOSTILE) < {each["live"] for each in hook.bodies[0]["findings"]}
    assert sum(name.startswith("first_seen") for name in metrics(folder)) == 5
    assert all(map(str.isprintable, out.split("\n")))
    written = [(folder.path / name).read_text() for name in ("drift.prom", "record.json", "drift.html")]
    for secret in "walnut", "quince", "hook-s3cret":
        assert secret not in "".join([out, json.dumps(hook.bodies), *written])


def test_the_first_format_of_the_record(folder, hook, watch):
    applied(folder).change("a.size", 5)
    record = Path(shutil.copy(SAMPLE, folder.path / "record.json"))
    watch(2, "-record=record.json -metrics=drift.prom")
    assert hook.news() == ["appeared sky_box.b.size", "cleared sky_box.b.size"]
    assert metrics(folder)['first_seen_timestamp_seconds{,finding="sky_box.a.size"}'] == 1767225600
    for text, message in ('{"version": 2}', "format version 2"), (BOXES, "is damaged"):
        record.write_text(text)
        assert message in " ".join(watch(1, "-record=record.json").err.split())
        assert record.read_text() == text


def test_a_record_that_cannot_be_stored_holds_no_alert_back(folder, hook, watch):
    applied(folder).change("a.size", 5)
    (folder.path / "unmounted").symlink_to("nowhere/at/all")
    assert "Failed to store the drift record" in watch(1, "-record=unmounted/record.json").err
    assert hook.news() == ["appeared sky_box.a.size"]


def test_the_record_goes_with_its_workspace(folder, watch):
    folder.write("")
    folder("workspace new prod")
    watch(0)
    assert any(folder.path.rglob("drift"))
    folder("workspace select default")
    folder("workspace delete prod")
    assert not any(folder.path.rglob("drift"))


def test_the_record_is_encrypted_with_the_state(folder, hook, watch):
    folder.env["TF_ENCRYPTION"] = """
        key_provider "pbkdf2" "key" { passphrase = "correct horse battery staple" }
        method "aes_gcm" "gcm" { keys = key_provider.pbkdf2.key }
        state { method = method.aes_gcm.gcm }"""
    folder.write('resource "local_file" "motd" {\n  filename = "motd"\n  content = "old"\n}\n')
    folder("init")
    folder("apply -auto-approve")
    folder.write("by hand", "motd")
    watch(2)
    watch(2)
    assert hook.news() == ["appeared local_file.motd.content"]
    (record,) = folder.path.glob(".trueup/*/drift")
    assert b"motd" not in record.read_bytes()


def test_a_new_runner_finds_the_record_beside_the_state(folder, hook, watch, moto):
    import boto3

    s3 = boto3.Session("test", "test").client("s3", "us-east-1", endpoint_url=moto["AWS_ENDPOINT_URL"])
    s3.create_bucket(Bucket="states")
    folder.env |= moto
    folder.write("""
        terraform {
          backend "s3" {
            bucket         = "states"
            key            = "app"
            use_path_style = true
          }
        }
        resource "local_file" "motd" {
          filename = "motd"
          content  = "old"
        }""")
    folder("init")
    folder("apply -auto-approve")
    folder.write("by hand", "motd")
    watch(2)
    for hidden in folder.path.glob(".*/"):
        shutil.rmtree(hidden)
    folder("init")
    watch(2)
    assert hook.news() == ["appeared local_file.motd.content"]


def test_a_watch_outlives_failures_and_ends_when_told(folder, hook):
    world, told = applied(folder), []

    def wait_for(event):
        deadline = time.monotonic() + 300
        while event not in told:
            assert process.poll() is None and time.monotonic() < deadline, told
            time.sleep(0.05)
            told.extend(hook.news())

    world.change("a.size", 5)
    hook.statuses = [500]
    command = ["trueup", "drift", "watch", "-every=1s", f"-webhook={hook.url}"]
    process = subprocess.Popen(command, cwd=folder.path, env=folder.env, stderr=subprocess.PIPE, text=True)
    try:
        wait_for("appeared sky_box.a.size")
        folder.write("resource {", "broken.tf")
        wait_for("failed")
        (folder.path / "broken.tf").unlink()
        wait_for("recovered")
    finally:
        process.send_signal(signal.SIGTERM)
        errors = process.communicate()[1]
    assert process.returncode == 0 and "broken.tf" in errors and "hook-s3cret" not in errors
    assert told == ["appeared sky_box.a.size", "failed", "recovered"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "either -every"),
        ("-once -every=1h", "either -every"),
        ("-every=0", "a second or more"),
        ("-once -webhook=", "Invalid webhook"),
        ("-once -webhook=ftp://127.0.0.1/hook-s3cret", "Invalid webhook"),
        ("-once -webhook=http://127.0.0.1:port/hook-s3cret", "Invalid webhook"),
    ],
)
def test_bad_flags(folder, flags, message):
    errors = folder(f"drift watch {flags}", code=1).err
    assert message in errors and "hook-s3cret" not in errors
