"""docs/recipes.md, with small scripts in place of the programs that it names."""

import json
import os
import re
import signal
import time

import pytest

from cli.shell import HOLD, UNSHARE, children, finish
from harness import ROOT
from harness.process import wait_until
from harness.promtool import promtool


def recipe(title):
    """The code blocks under a heading."""
    page = (ROOT / "docs/recipes.md").read_text()
    section = page.split(f"\n## {title}")[1].split("\n## ")[0]
    section = section.replace("/usr/local/bin/", "").replace("/usr/bin/", "")
    return re.findall(r"^```\w+\n(.*?)^```", section, re.M | re.S)


@pytest.fixture
def programs(shell):
    """programs(a_b=TEXT) installs `a-b`, which notes its name and $HOST in `log`, and runs TEXT."""
    shell.env |= {"PATH": f"{shell.folder}:{shell.env['PATH']}", "VERSION": "v42", "HOST": "a"}

    def install(**texts):
        for name, text in texts.items():
            path = shell.folder / name.replace("_", "-")
            path.write_text(f"#!/bin/sh\necho {path.name} $HOST >> log\n{text}\n")
            path.chmod(0o755)

    return install


def on(shell, host, text):
    return shell.spawn("sh", "-c", text, env={"HOST": host})


def await_waiters(shell, name, count):
    wait_until(lambda: len(shell.json("status", name)["waiters"]) == count, "them to queue")


def test_each_crontab_line_runs_its_job(shell, programs):
    programs(send_report="", backup="", bill="", sync_mirror="")
    for command in re.findall(r"^[^#\n]+?  +(holdfast .*)", recipe("Cron")[0], re.M):
        done = finish(on(shell, "a", command.replace("\\%", "%")))
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert shell.lines("log") == ["send-report a", "backup a", "bill a", "sync-mirror a"]


def test_the_alerts_fire_until_a_success_and_again_26_hours_after_it(shell):
    check, rules = recipe("An alert")
    (shell.folder / "rules.yml").write_text(rules)

    def fires(hours):
        """A case for promtool: today's metrics with their times counted from now, read later."""
        pattern = r"^(holdfast_job_last\S+) (\S+)"
        series = [
            {"series": name, "values": f"{float(value) and 7200 + float(value) - time.time()}x30"}
            for name, value in re.findall(pattern, shell.ok("metrics"), re.M)
        ]
        return {"interval": "1h", "input_series": series, "at": f"{2 + hours}h"}

    never_ran = fires(25)
    assert shell.sh(check).returncode == 1
    shell.run("run", "--once-for", "monday", "backup", "false")
    failed = fires(25)
    assert shell.sh(check).returncode == 1
    shell.ok("run", "--once-for", "tuesday", "backup", "true")
    done = shell.sh(check)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")

    tests = []
    for case, firing in (never_ran, 1), (failed, 1), (fires(25), 0), (fires(27), 1):
        query = {"expr": "count(ALERTS) or vector(0)", "eval_time": case.pop("at")}
        query["exp_samples"] = [{"labels": "{}", "value": firing}]
        tests.append({**case, "promql_expr_test": [query]})
    suite = {"rule_files": ["rules.yml"], "evaluation_interval": "1h", "tests": tests}
    (shell.folder / "tests.yml").write_text(json.dumps(suite))
    promtool("test", "rules", shell.folder / "tests.yml")


def test_no_replica_starts_before_the_migration_has_succeeded(shell, programs):
    programs(migrate_database=f"{HOLD}; test $HOST != a", start_app="")
    [text] = recipe("A migration")
    replicas = [on(shell, "a", text)]
    shell.wait_for("log")
    for count, host in enumerate("bc", 1):
        replicas.append(on(shell, host, text))
        await_waiters(shell, "migrate", count)
    shell.let_go()
    assert [finish(replica).returncode for replica in replicas] == [1, 0, 0]
    log = shell.lines("log")
    assert log[:2] == ["migrate-database a", "migrate-database b"]
    assert sorted(log[2:]) == ["start-app b", "start-app c"]


def test_a_container_stops_on_term_and_starts_only_after_the_migration(shell, programs):
    programs(migrate_database=HOLD, start_app="echo $$")
    (shell.folder / "entry").write_text(recipe("A container's entry point")[0])
    stopped = shell.spawn(*UNSHARE, "sh", "entry", "start-app")
    shell.wait_for("log")
    [init] = children(stopped.pid)
    os.kill(init, signal.SIGTERM)
    assert finish(stopped).returncode == 143
    assert shell.is_free("migrate")

    shell.let_go()
    for _ in range(2):
        assert finish(shell.spawn(*UNSHARE, "sh", "entry", "start-app")).stdout == "1\n"
    assert shell.lines("log") == ["migrate-database a"] * 2 + ["start-app a"] * 2


def test_a_rolling_restart_stops_at_the_first_host_that_fails(shell, programs):
    programs(restart_app="", check_health="test $HOST != b")
    text = recipe("A rolling restart")[0]
    good, bad = (finish(on(shell, host, text)) for host in "ab")
    assert (good.returncode, bad.returncode) == (0, 1)
    later = on(shell, "c", text)
    await_waiters(shell, "rollout", 1)
    assert "failed" in shell.json("status", "rollout")["holders"][0]["label"]
    assert shell.lines("log")[-1] == "check-health b"
    assert shell.sh(re.search(r"holdfast release [\w.%-]+", bad.stderr)[0]).returncode == 0
    assert (finish(later).returncode, shell.lines("log")[-1]) == (0, "check-health c")


def test_two_hosts_reboot_at_a_time_and_give_their_slots_back(shell, programs):
    programs(drain_and_reboot="", check_health="")
    _, before, after = recipe("A rolling restart")
    assert [finish(on(shell, host, before)).returncode for host in "aab"] == [0, 0, 0]
    third = on(shell, "c", before)
    await_waiters(shell, "reboot", 1)
    for _ in range(2):
        done = finish(on(shell, "a", after))
        assert (done.returncode, done.stderr) == (0, "")
    assert finish(third).returncode == 0
    assert len(shell.json("status", "reboot")["holders"]) == 2


def test_a_reload_reaches_the_active_service_and_leaves_a_standby_in_its_place(shell, programs):
    daemon = "setsid sleep 600 >/dev/null 2>&1 & echo $! > daemon-$HOST"
    programs(scheduler=f"trap 'echo $HOST >> reloaded' HUP; {daemon}; {HOLD}")
    unit = dict(re.findall(r"^(\w+)=(.*)", recipe("systemd")[0], re.M))
    active = on(shell, "a", f"exec {unit['ExecStart']}")
    left = shell.process("daemon-a")
    standby = on(shell, "b", f"exec {unit['ExecStart']}")
    await_waiters(shell, "scheduler", 1)
    for service in standby, active:
        reload = unit["ExecReload"].removeprefix("/bin/")
        assert shell.sh(reload, env={"MAINPID": str(service.pid)}).returncode == 0
    assert shell.wait_for("reloaded") == ["a"]
    shell.let_go()
    assert [finish(service).returncode for service in (active, standby)] == [0, 0]
    assert left.alive and shell.process("daemon-b").alive
    assert shell.lines("reloaded") == ["a"]
