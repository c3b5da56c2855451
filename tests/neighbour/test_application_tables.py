"""The application's own tables and routines, in the database that has holdfast's."""

import pytest

from neighbour.subcommands import use_every_subcommand, use_free_and_held

pytestmark = pytest.mark.stores("sql")


@pytest.fixture
def database(store, tmp_path):
    return store.with_new_database(tmp_path)


def plant(database, table):
    """Gives a function that tells whether the table still has its one row and its columns."""
    database.ask(f"CREATE TABLE {table} (name VARCHAR(20), expires BIGINT)")
    database.ask(f"INSERT INTO {table} VALUES ('orders', 1)")
    return lambda: database.ask(f"SELECT * FROM {table}") == [("orders", 1)]


def test_tables_and_settings_beside_holdfast_s_are_left_alone(database, agents):
    intact = [plant(database, table) for table in ("orders", "claims", "holdfast")]
    if database.dialect == "sqlite":
        database.ask("PRAGMA user_version = 7")
        own = "PRAGMA user_version"
    elif database.dialect == "postgres":
        database.ask("CREATE FUNCTION holdfast_v1_claim() RETURNS INT LANGUAGE sql AS 'SELECT 7'")
        own = "SELECT holdfast_v1_claim()"
    else:
        database.ask("CREATE FUNCTION holdfast_v1_claim() RETURNS INT DETERMINISTIC RETURN 7")
        own = "SELECT holdfast_v1_claim()"
    use_free_and_held(database.url(), "orders", agents)
    assert all(check() for check in intact)
    assert database.ask(own) == [(7,)]


@pytest.mark.parametrize("table", ["holdfast_buckets", "holdfast_claims", "holdfast_records"])
def test_another_table_of_the_same_name_keeps_its_rows(database, table):
    intact = plant(database, table)
    statuses = use_every_subcommand(database.url(), "orders")
    assert statuses["put" if table == "holdfast_records" else "run"] != 0
    assert intact()
