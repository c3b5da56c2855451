"""On PostgreSQL, clients that ask for the same search_path find the same tables or are refused."""

import subprocess
from urllib.parse import quote

import pytest

from harness import BIN
from harness.process import wait_until
from sql.test_schema import add_user, grant_as_documented, run_script

pytestmark = pytest.mark.only("postgres")


def on(url, path):
    return f"{url}&options=" + quote("-csearch_path=" + path.replace(" ", "\\ "))


def schemas_with_tables(store):
    rows = store.ask("SELECT schemaname FROM pg_tables WHERE tablename = 'holdfast_claims'")
    return sorted(schema for (schema,) in rows)


@pytest.fixture
def user(empty):
    """The name and URL of one who may create tables in `public`, and may not use `locks`."""
    name, url = add_user(empty)
    empty.ask(f"CREATE SCHEMA locks; GRANT CREATE ON SCHEMA public TO {name}")
    return name, url


def test_a_role_without_usage_is_refused_until_it_has_the_documented_grants(empty, user, agents):
    name, url = user
    empty.ask(f"ALTER ROLE {name} SET search_path = locks, public")
    command = [BIN / "holdfast", "run", "--store", url, "-n", "n", "true"]
    for _ in "before the tables exist", "and after":
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 77
        assert f"GRANT USAGE ON SCHEMA locks TO {name}" in done.stderr
        agents(on(empty.url(), "locks,public")).lock(name="n")
    assert schemas_with_tables(empty) == ["locks"]
    grant_as_documented(empty, name, "locks")
    assert subprocess.run(command, capture_output=True).returncode == 75


def test_tables_in_a_later_schema_do_not_stand_in_however_the_path_is_written(empty, user, agents):
    name, url = user
    agents(url).hold("n")
    odd = '"My, ""own"" locks"'
    empty.ask(f"CREATE SCHEMA {odd}; CREATE SCHEMA {name}")
    for schema, written in [
        ("locks", "absent , LOCKS"),
        ("locks", 'pg_temp,"locks"'),
        (odd, odd),
        (name, '"$user"'),
        (name, "$user"),
    ]:
        assert agents(on(empty.url(), schema)).ping().status == "OK"
        refused = agents(on(url, f"{written},public")).lock(name="free", wait=60000)
        assert refused.status == "DENIED", written
        assert f"USAGE ON SCHEMA {schema} TO" in refused.error
    assert agents(on(url, "public,locks")).lock(name="n").status == "BUSY"
    assert any("several schemas" in warning for warning in agents(empty.url()).diagnose().warnings)


def test_a_schema_out_of_reach_matters_only_once_it_has_tables(empty, user, agents):
    _, url = user
    agents(url).hold("n")
    holder = agents(on(url, "locks,public") + "&lease=3s")
    assert holder.lock(name="n").status == "BUSY"
    held = holder.hold("other")
    assert agents(on(empty.url(), "locks")).ping().status == "OK"
    wait_until(lambda: holder.check(hold=held.hold).status == "LOST", "the hold to end")
    assert holder.lock(name="free").status == "DENIED"


def test_a_role_that_loses_usage_does_not_make_tables_of_its_own(empty, user, agents):
    name, url = user
    agents(on(empty.url(), "locks")).hold("n")
    empty.ask(f"GRANT USAGE ON SCHEMA locks TO {name}")
    empty.ask(f"GRANT ALL ON ALL TABLES IN SCHEMA locks TO {name}")
    agent = agents(on(url, "locks,public"))
    assert agent.lock(name="n").status == "BUSY"
    empty.ask(f"REVOKE USAGE ON SCHEMA locks FROM {name}")
    assert agent.lock(name="n").status == "DENIED"
    assert schemas_with_tables(empty) == ["locks"]


def test_what_is_missing_is_created_beside_the_tables_not_ahead_of_them(empty, agents, row_agents):
    agents(empty.url()).hold("n")
    empty.ask("CREATE SCHEMA locks; DROP TABLE holdfast_records")
    empty.ask(f"ALTER DATABASE {empty.database} SET search_path = locks, public")
    agent = agents(empty.url())
    assert agent.put(key="k", value="v").status == "OK"
    run_script(empty, row_agents(empty.url()).schema().sql)
    assert schemas_with_tables(empty) == ["public"]
    assert agent.lock(name="n").status == "BUSY"


def test_tables_are_never_temporary(empty, agents):
    url = on(empty.url(), "pg_temp,public")
    refused = agents(url).ping()
    assert (refused.status, "pg_temp" in refused.error) == ("DENIED", True)
    agents(empty.url()).hold("n")
    assert agents(url).lock(name="n").status == "BUSY"


def test_a_schema_named_after_the_user_draws_a_warning(empty, agents):
    empty.ask("CREATE SCHEMA postgres")
    [warning] = agents(empty.url()).diagnose().warnings
    assert "named after this user" in warning


@pytest.mark.parametrize(
    "hidden", ["pg_class, pg_namespace", "FUNCTION pg_postmaster_start_time()"]
)
def test_a_role_from_which_the_catalog_is_hidden_is_held_to_the_same(empty, user, agents, hidden):
    name, url = user
    agents(on(empty.url(), "locks")).hold("n")
    empty.ask(f"REVOKE ALL ON {hidden} FROM PUBLIC")
    refused = agents(on(url, "locks,public")).lock(name="n")
    assert refused.status == "DENIED"
    assert f"GRANT USAGE ON SCHEMA locks TO {name}" in refused.error
    grant_as_documented(empty, name, "locks")
    for path in "locks,public", "absent,public,locks":
        agent = agents(on(url, path))
        assert (agent.lock(name="n").status, agent.lock(name=path).status) == ("BUSY", "OK")
