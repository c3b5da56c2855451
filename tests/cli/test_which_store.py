"""Two users of one name meet on one store, or are told why they do not."""

import json

import pytest

from cli.shell import assert_fails

UNSET = {"HOLDFAST_STORE": None, "XDG_CONFIG_HOME": None, "XDG_STATE_HOME": None}


def write_store(folder, text):
    (folder / "holdfast").mkdir(parents=True, exist_ok=True)
    (folder / "holdfast" / "store").write_text(text)
    return str(folder / "holdfast" / "store")


@pytest.fixture
def cron(shell):
    """The variables of a cron job: a home, and no more."""
    return {**UNSET, "HOME": str(shell.folder / "home")}


def findings(shell, env):
    found = json.loads(shell.ok("doctor", "--json", env=env))
    problems = [warning["problem"] for warning in found["warnings"]]
    return found["origin"], [problem for problem in problems if "cron" in problem]


@pytest.mark.parametrize("space", [" ", "\t", "\r\n", "\u00a0"])
def test_space_around_a_url_is_dropped_wherever_it_comes_from(shell, space):
    url = f"{shell.env['HOLDFAST_STORE']}?namespace=prod"
    shell.ok("acquire", "--store", url, "--lease", "1h", "n")
    padded = f"{space}{url}{space}"
    write_store(shell.folder / "config", f"{space}\n{padded}\n")
    assert shell.run("run", "--store", padded, "-n", "n", "true").returncode == 75
    for variable in padded, None:
        assert (
            shell.run("run", "-n", "n", "true", env={"HOLDFAST_STORE": variable}).returncode == 75
        )


def test_an_invisible_character_is_refused_by_name_and_its_escape_is_a_namespace(shell):
    url = f"{shell.env['HOLDFAST_STORE']}?namespace="
    hidden = f"{url}pr\u200bod"
    write_store(shell.folder / "config", hidden)
    for variable in hidden, None:
        done = shell.run("run", "n", "true", env={"HOLDFAST_STORE": variable})
        assert_fails(done, 64, "U+200B", "zero-width space", "%E2%80%8B")
    assert_fails(shell.run("ls", "--store", f"{url}prod &lease=3s"), 64, "space", "%20")
    assert shell.json("doctor", "--store", f"{url}prod%20")["namespace"] == "prod "


def test_doctor_and_verbose_say_which_store_is_in_use_and_where_that_came_from(shell, cron):
    url = shell.env["HOLDFAST_STORE"]
    path = write_store(shell.folder / "config", url)
    default = f"sqlite://{cron['HOME']}/.local/state/holdfast/locks.db"
    for words, env, store, origin in [
        (["--store", url], {}, url, "--store"),
        ([], {}, url, "$HOLDFAST_STORE"),
        ([], {"HOLDFAST_STORE": None}, url, path),
        ([], cron, default, "the default"),
    ]:
        assert f"store       {store}\nfrom        {origin}\n" in shell.ok("doctor", *words, env=env)
        for command in ["ls"], ["run", "n", "-c", ":"]:
            said = shell.run(*command, "-v", *words, env=env).stderr
            assert f"using {store} in the namespace 'holdfast', from {origin}\n" in said


def test_doctor_warns_when_xdg_state_home_leads_away_from_crons_store(shell, cron):
    assert findings(shell, cron) == ("the default", [])
    origin, (problem,) = findings(shell, {**cron, "XDG_STATE_HOME": str(shell.folder / "state")})
    assert "XDG_STATE_HOME" in origin and problem.startswith("XDG_STATE_HOME")
    assert f"{cron['HOME']}/.local/state/holdfast/locks.db" in problem
    assert findings(shell, {**cron, "XDG_STATE_HOME": f"{cron['HOME']}/.local/state/"})[1] == []


def test_doctor_warns_when_xdg_config_home_shows_or_hides_a_store_file(shell, cron):
    url = shell.env["HOLDFAST_STORE"]
    login = {**cron, "XDG_CONFIG_HOME": str(shell.folder / "config")}
    assert findings(shell, login)[1] == []

    hidden = write_store(shell.folder / "home" / ".config", url)
    (problem,) = findings(shell, login)[1]
    assert problem.startswith("XDG_CONFIG_HOME") and url in problem and hidden in problem

    write_store(shell.folder / "config", f"{url}?namespace=other")
    assert len(findings(shell, login)[1]) == 1
    write_store(shell.folder / "config", f"{url}?lease=1m")
    assert findings(shell, login)[1] == []


def test_doctor_warns_when_the_variable_and_a_store_file_disagree(shell, cron):
    login = {**cron, "HOLDFAST_STORE": shell.env["HOLDFAST_STORE"]}
    assert findings(shell, login)[1] == []
    write_store(shell.folder / "home" / ".config", f"sqlite://{shell.folder}/other.db")
    (problem,) = findings(shell, login)[1]
    assert problem.startswith("HOLDFAST_STORE") and "other.db" in problem
