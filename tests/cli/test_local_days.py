"""--tz, and the note that takes its place. history.c walks through the changes in other zones."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from cli.shell import assert_fails
from cli.test_once import clock_at

BERLIN = "Europe/Berlin"
SPRING = ["2027-03-27", "2027-03-28", "2027-03-29", "2027-03-30"]
AUTUMN = ["2027-10-30", "2027-10-31", "2027-11-01"]


def start(shell, day, *words, late=0):
    """What cron does at 01:30 in Berlin. Returns stderr."""
    clock = datetime.fromisoformat(f"{day} 01:30").replace(tzinfo=ZoneInfo(BERLIN))
    env = clock_at(clock + timedelta(seconds=late), BERLIN)
    done = shell.run("run", "--once-per", "1d", *words, "n", "-c", f"echo {day} >> runs", env=env)
    assert done.returncode == 0
    return done.stderr


def test_with_a_zone_each_local_day_has_one_run(shell):
    for day in SPRING + AUTUMN:
        assert [start(shell, day, "--tz", BERLIN, late=late) for late in (0, 2)] == ["", ""]
    assert shell.lines("runs") == SPRING + AUTUMN


def test_without_one_only_the_skipped_day_is_announced(shell):
    notes = {day: start(shell, day) + start(shell, day, late=2) for day in SPRING + AUTUMN}
    assert notes.pop("2027-03-29").count("from +01:00 to +02:00") == 2
    assert set(notes.values()) == {""}
    assert shell.lines("runs") == list(notes)


def test_a_host_that_another_was_ahead_of_announces_nothing(shell):
    assert [start(shell, "2027-03-29", late=late) for late in (0, 2)] == ["", ""]
    assert shell.lines("runs") == ["2027-03-29"]


@pytest.mark.parametrize("callers", [None, "Asia/Tokyo"])
def test_the_job_and_on_lost_keep_the_caller_s_zone(shell, callers):
    show = "echo ${TZ-None}"
    job = f"{show}; holdfast break --force n > said"
    words = "--once-per", "1d", "--tz", BERLIN, "--on-lost", show, "n"
    done = shell.run("run", *words, "-c", job, env={"TZ": callers})
    assert done.stdout.split() == [str(callers)] * 2


def test_an_unknown_zone_is_refused(shell):
    for zone in "Europe/Berlinn", "", "Europe", "zone.tab", "../zoneinfo/UTC", "CET-1", "x" * 5000:
        assert_fails(shell.run("run", "--once-per", "1d", "--tz", zone, "n", "true"), 64, "no zone")
    assert_fails(shell.run("run", "--once-for", "k", "--tz", BERLIN, "n", "true"), 64, "--once-per")
