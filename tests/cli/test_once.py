"""--once-per and --once-for."""

from datetime import UTC, datetime, timedelta

import pytest

from cli.shell import assert_fails
from harness import BUILD, c_tests

COUNT = ("-c", "echo >> runs")


def runs(shell):
    return len(shell.lines("runs"))


def clock_at(clock, zone):
    """The environment that sets this host's wall clock. On SQLite that is the store's clock too."""
    return {
        "LD_PRELOAD": str(BUILD / "lib/libwall_clock.so"),
        "WALL_CLOCK": f"{clock.timestamp():.0f}",
        "TZ": zone,
    }


def run_at(shell, clock, *words):
    shell.ok("run", *words, env=clock_at(clock, "Asia/Kathmandu"))


@pytest.mark.parametrize("name", c_tests.names("once"))
def test_api(name, tmp_path):
    c_tests.run("once", name, TEST_STORE=f"sqlite://{tmp_path}/locks.db")


@pytest.mark.parametrize(
    ("length", "clock", "start"),
    [
        ("1h", "2031-07-09 10:59:29", "2031-07-09T10:00:00"),
        ("1h", "2031-07-09 10:59:30", "2031-07-09T11:00:00"),
        ("1m", "2031-07-09 10:00:53", "2031-07-09T10:00:00"),
        ("1m", "2031-07-09 10:00:54", "2031-07-09T10:01:00"),
        ("1d", "2031-07-09 23:00:00", "2031-07-09T00:00:00"),
        ("7d", "2031-07-13 23:00:00", "2031-07-07T00:00:00"),
        ("7d", "2031-07-14 00:00:00", "2031-07-14T00:00:00"),
    ],
)
def test_periods_align_to_utc_and_mondays_and_allow_an_early_start(shell, length, clock, start):
    run_at(shell, datetime.fromisoformat(f"{clock}Z"), "--once-per", length, "n", "true")
    assert f" {start}.000Z/" in shell.ok("record", "get", "holdfast/once/n")


def test_jittered_ticks_on_three_hosts_run_the_job_once_each(shell):
    for tick in range(20):
        for jitter in (-1, 0, 1) if tick % 2 else (2, 3, 4):
            clock = datetime(2031, 7, 9, tzinfo=UTC) + timedelta(seconds=15 * tick + jitter)
            run_at(shell, clock, "--once-per", "15s", "n", *COUNT)
        assert runs(shell) == tick + 1


@pytest.mark.stores("redis")
def test_the_hosts_own_clocks_do_not_matter(store, shell):
    for days in -400, 0, 400:
        run_at(shell, datetime.now(UTC) + timedelta(days), "--once-per", "366d", "n", *COUNT)
    assert runs(shell) == 1


def test_the_other_hosts_do_not_queue_behind_a_running_job(shell):
    shell.hold("--once-for", "monday", "n")
    assert shell.ok("run", "--once-for", "monday", "n", *COUNT) == ""
    assert shell.ok("run", "--once-for", "tuesday", "n", *COUNT) == ""
    assert_fails(shell.run("run", "--once-for", "tuesday", "-E", "9", "n", *COUNT), 9, "busy")
    assert (
        "already run for monday"
        in shell.run("run", "-v", "--once-for", "monday", "n", "true").stderr
    )
    assert runs(shell) == 0


def test_a_late_host_does_not_repeat_an_earlier_period(shell):
    for key in "monday", "tuesday", "monday", "tuesday", "mon":
        shell.ok("run", "--once-for", key, "n", "-c", f"echo {key} >> runs")
    assert shell.lines("runs") == ["monday", "tuesday", "mon"]


def test_starting_uses_up_the_period(shell):
    assert shell.run("run", "--once-for", "k", "n", "false").returncode == 1
    shell.ok("run", "--once-for", "k", "n", *COUNT)
    assert runs(shell) == 0


def test_with_retry_failed_only_a_success_uses_it_up(shell):
    once = ("run", "--once-for", "k", "--retry-failed", "n")
    assert shell.run(*once, "false").returncode == 1
    assert shell.run(*once, "no-such-program").returncode == 127
    assert (
        shell.run(
            *once, "--max-hold", "0.2", "-c", "trap 'exit 0' TERM; sleep 600 & wait"
        ).returncode
        == 124
    )
    shell.ok(*once, *COUNT)
    shell.ok(*once, *COUNT)
    assert runs(shell) == 1


@pytest.mark.parametrize("retry", ["", "--retry-failed"])
def test_a_nested_run_keeps_to_its_period(shell, retry):
    inner = f"holdfast run --once-for k {retry} n -c 'echo >> runs'"
    shell.ok("run", "n", "-c", f"{inner}; {inner}")
    assert runs(shell) == 1


@pytest.mark.parametrize("period", [("--once-per", "1h"), ("--once-for", "k")])
def test_the_one_user_default_store_is_refused(shell, period):
    done = shell.run("run", *period, "n", *COUNT, env={"HOLDFAST_STORE": None})
    assert_fails(done, 64, "HOLDFAST_STORE")
    assert runs(shell) == 0


@pytest.mark.stores("redis")
@pytest.mark.parametrize("fault", ["drop_reply", "drop_request"])
def test_a_write_that_is_in_doubt_neither_skips_nor_repeats_the_job(store, link, shell, fault):
    shell.ok("run", "--once-for", "warm", "n", "true")
    getattr(link, fault)(b"once1")
    shell.ok("run", "--store", link.url(), "--once-for", "k", "n", *COUNT)
    assert (link.faults, runs(shell)) == (1, 1)
    shell.ok("run", "--once-for", "k", "n", *COUNT)
    assert runs(shell) == 1
