"""What operators and cleaners do to a SQLite file and its side files while they are in use."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import HOLDFAST
from harness.agent import FOREVER, assert_exclusive
from harness.process import PATIENCE, wait_until

pytestmark = pytest.mark.stores("sqlite")


@pytest.fixture
def db(empty, agents, tmp_path):
    """A file behind a symbolic link, with a table of the user's and an older backup."""
    (tmp_path / "real").mkdir()
    empty.path.symlink_to("real/locks.db")
    empty.real, empty.backup = tmp_path / "real" / "locks.db", tmp_path / "backup.db"
    empty.ask("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    empty.ask("INSERT INTO t VALUES (1, 0)")
    for value in "backed up", "checkpointed":
        with contextlib.closing(agents(empty.url())) as agent:
            assert agent.put(key="k", value=value).status == "OK"
        if value == "backed up":
            shutil.copy(empty.real, empty.backup)
    return empty


def side(db, suffix):
    return Path(f"{db.real}{suffix}")


def remove(*suffixes):
    return lambda db: [side(db, suffix).unlink() for suffix in suffixes]


def truncate(suffix):
    return lambda db: os.truncate(side(db, suffix), 0)


def rename(suffix):
    return lambda db: side(db, suffix).rename(db.real.with_name("aside"))


def replace(db):
    os.rename(shutil.copy(db.backup, db.real.with_name("new")), db.real)


def overwrite(db):
    shutil.copyfile(db.backup, db.real)


def restore(db):
    with contextlib.closing(sqlite3.connect(db.backup)) as backup:  # noqa: SIM117
        with contextlib.closing(db.connect()) as live:
            backup.backup(live)


def replace_folder(db):
    db.real.parent.rename(db.real.parent.with_name("old"))
    db.real.parent.mkdir()
    shutil.copy(db.backup, db.real)


def retarget(db):
    db.path.unlink()
    db.path.symlink_to(db.backup)


def rename_and_link(db):
    rename("")(db)
    db.real.symlink_to("aside")


# What is done, and the record's value afterwards. "logged" was only in the write-ahead log.
IN_THE_FOLDER = {
    "rm all": (remove("", "-wal", "-shm"), None),
    "rm db": (remove(""), None),
    "rm wal": (remove("-wal"), "checkpointed"),
    "rm wal and shm": (remove("-wal", "-shm"), "checkpointed"),
    "mv db": (rename(""), None),
    "mv wal": (rename("-wal"), "checkpointed"),
    "truncate wal": (truncate("-wal"), "checkpointed"),
}
LOSSES = {
    **IN_THE_FOLDER,
    "mv backup db": (replace, "backed up"),
    "truncate db": (truncate(""), None),
    "mv db and link to it": (rename_and_link, "checkpointed"),
    ".restore": (restore, "backed up"),
    "replace folder": (replace_folder, "backed up"),
    "retarget link": (retarget, "backed up"),
}


def change_journal_mode(db):
    with pytest.raises(sqlite3.OperationalError, match="locked"):  # noqa: SIM117
        with contextlib.closing(sqlite3.connect(db.path, timeout=0)) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")


HARMLESS = {
    "rm shm": remove("-shm"),
    "truncate shm": truncate("-shm"),
    "touch": lambda db: db.real.touch(),
    "chmod": lambda db: db.real.chmod(0o600),
    "ln": lambda db: os.link(db.real, db.real.with_name("snapshot")),
    "vacuum": lambda db: db.ask("VACUUM"),
    "checkpoint": lambda db: db.ask("PRAGMA wal_checkpoint(TRUNCATE)"),
    "journal_mode": change_journal_mode,
}


def start_holding(db, agents):
    holder = agents(db.url(lease="10m"))  # so that it renews only when told to
    assert holder.put(key="k", value="logged").status == "OK"
    held = holder.hold("n")
    assert holder.renew(hold=held.hold).status == "OK"
    return holder, held


def value_for(agent):
    reply = agent.get(key="k")
    assert reply.status in ("OK", "NOT_FOUND"), reply
    return reply.value if reply.status == "OK" else None


def assert_shared_and_sound(db, agents, first, second):
    first.hold("later")
    assert second.lock(name="later").status == "BUSY"
    assert second.put(key="k", value="last").status == "OK"
    first.close()
    second.close()
    assert value_for(agents(db.url())) == "last"
    assert db.ask("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("fault", LOSSES)
def test_a_holder_is_told_at_its_next_renewal_and_then_uses_what_is_at_the_path(db, agents, fault):
    damage, value = LOSSES[fault]
    holder, held = start_holding(db, agents)
    damage(db)
    assert holder.renew(hold=held.hold).status == "LOST"
    assert holder.unlock(hold=held.hold).status == "LOST"
    newcomer = agents(db.url())
    assert value_for(holder) == value_for(newcomer) == value
    assert newcomer.hold("n").token > held.token
    assert_shared_and_sound(db, agents, holder, newcomer)


@pytest.mark.parametrize("fault", IN_THE_FOLDER)
def test_a_newcomer_is_granted_nothing_until_the_holder_has_let_go(db, agents, fault):
    damage, value = IN_THE_FOLDER[fault]
    holder, held = start_holding(db, agents)
    damage(db)
    newcomer = agents(db.url())
    refused = newcomer.lock(name="n")
    assert (refused.status, "under a holder" in refused.error) == ("UNAVAILABLE", True)
    assert value_for(newcomer) == value
    assert holder.renew(hold=held.hold).status == "LOST"
    assert newcomer.lock(name="n").status == "UNAVAILABLE"
    newcomer.send("lock", name="n", wait=FOREVER)
    holder.unlock(hold=held.hold)
    assert newcomer.receive().token > held.token
    assert_shared_and_sound(db, agents, holder, newcomer)


def test_a_frozen_holder_keeps_newcomers_out_for_its_lease_and_no_longer(db, agents):
    holder = agents(db.url(lease="2s"))
    held = holder.hold("n", max_hold=2000)  # frozen in a renewal, it would stall the file
    holder.freeze()
    remove("-wal", "-shm")(db)
    assert agents(db.url()).hold("n").at >= held.at + held.remaining / 1000 - 0.1


def test_a_holder_in_one_file_does_not_keep_newcomers_out_of_its_neighbour(db, agents):
    start_holding(db, agents)
    assert agents(f"sqlite://{db.real.with_name('other.db')}").lock(name="n").status == "OK"


@pytest.mark.parametrize("event", HARMLESS)
def test_a_hold_outlasts_what_loses_no_data(db, agents, event):
    holder, held = start_holding(db, agents)
    HARMLESS[event](db)
    assert holder.renew(hold=held.hold).status == "OK"
    newcomer = agents(db.url())
    assert newcomer.lock(name="n").status == "BUSY"
    assert value_for(newcomer) == "logged"
    assert_shared_and_sound(db, agents, holder, newcomer)


@pytest.mark.parametrize("fault", ["rm wal", "rm wal and shm", "rm db", "replace folder"])
def test_closing_a_stale_client_leaves_the_live_files_alone(db, agents, fault):
    stale, held = start_holding(db, agents)
    stale.unlock(hold=held.hold)
    LOSSES[fault][0](db)
    crashed = agents(db.url())
    assert crashed.put(key="k", value="live").status == "OK"
    crashed.kill()  # which leaves its log, and nobody to defend it
    before = db.real.read_bytes(), side(db, "-wal").read_bytes()
    stale.close()
    assert (db.real.read_bytes(), side(db, "-wal").read_bytes()) == before
    assert value_for(agents(db.url())) == "live"


def test_a_replaced_file_is_refused_until_a_client_has_taken_the_old_log_away(db, agents):
    holder, _ = start_holding(db, agents)
    idle = agents(db.url())
    assert value_for(idle) == "logged"
    replace(db)
    refused = agents(db.url(timeout="1s")).lock(name="n")
    assert (refused.status, "replaced under a client" in refused.error) == ("UNAVAILABLE", True)
    holder.close()
    newcomer = agents(db.url())
    assert value_for(newcomer) == "backed up"
    assert_shared_and_sound(db, agents, idle, newcomer)


def test_a_holder_reads_what_a_newcomer_reads_after_a_copy_over_the_file(db, agents):
    holder, _ = start_holding(db, agents)
    db.ask("PRAGMA wal_checkpoint(TRUNCATE)")
    assert holder.lock(name="other").status == "OK"
    assert value_for(holder) == "logged"
    overwrite(db)
    assert value_for(holder) == value_for(agents(db.url())) == "backed up"


def test_the_log_is_kept_for_a_copy_that_takes_the_files_place(db, agents):
    holder, held = start_holding(db, agents)
    os.rename(shutil.copy(db.real, db.real.with_name("new")), db.real)
    assert holder.renew(hold=held.hold).status == "OK"
    newcomer = agents(db.url())
    assert value_for(newcomer) == "logged"
    assert_shared_and_sound(db, agents, holder, newcomer)


APPLICATION = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], 60, isolation_level=None)
for statement in sys.stdin:
    connection.execute(statement)
    print("done")
connection.close()
"""


def start_application(db):
    """A process with a connection that has committed and stays open."""
    command = [sys.executable, "-uc", APPLICATION, db.path]
    application = subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    count_up(application)
    return application


def count_up(application):
    application.stdin.write(b"UPDATE t SET n = n + 1\n")
    assert application.stdout.readline() == b"done\n"


@pytest.mark.parametrize("crashes", [False, True], ids=["running", "crashed"])
@pytest.mark.parametrize("restore_it", [replace, overwrite])
def test_the_log_is_kept_for_an_application_on_a_restored_file(db, agents, restore_it, crashes):
    idle, _ = start_holding(db, agents)
    db.ask("PRAGMA wal_checkpoint(TRUNCATE)")
    assert value_for(idle) == "logged"
    restore_it(db)
    time.sleep(0.05)  # file times move in steps
    with start_application(db) as application:
        if crashes:
            application.kill()
            application.wait()
        db.real.chmod(0o600)
        idle.close()
        assert db.ask("SELECT n FROM t") == [(1,)]


@pytest.mark.parametrize("suffixes", [["-shm"], ["-wal"], ["-wal", "-shm"]], ids=" ".join)
def test_no_second_set_of_side_files_is_started_beside_an_application(db, agents, suffixes):
    client = agents(db.url(timeout="1s"))
    assert client.put(key="k", value="logged").status == "OK"
    with start_application(db) as application:
        remove(*suffixes)(db)
        refused = client.put(key="k", value="refused")
        count_up(application)
    assert db.ask("SELECT n FROM t") == [(2,)]
    assert value_for(agents(db.url())) == "logged"
    assert (refused.status, "another program" in refused.error) == ("UNAVAILABLE", True)


@pytest.mark.parametrize("optimistic", [False, True], ids=["pessimistic", "optimistic"])
@pytest.mark.parametrize("fault", ["rm wal and shm", "truncate shm", "mv backup db"])
def test_a_row_update_counts_only_if_it_is_at_the_path(db, row_agents, fault, optimistic):
    clerk = row_agents(db.url())
    row = {"table": "t", "key": {"id": 1}, "version_column": "n", "optimistic": optimistic}
    assert clerk.update(**row, set={"id": 1}, pause=True, wait=FOREVER).status == "PAUSED"
    (HARMLESS.get(fault) or LOSSES[fault][0])(db)
    assert clerk.resume().status == "OK"
    assert db.ask("SELECT n FROM t") == [(1,)]


def remove_all_in_mid_write(db, agent, table, call, **arguments):
    count = "WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 3000000)"
    db.ask(f"CREATE TRIGGER slow AFTER INSERT ON {table} BEGIN {count} SELECT MAX(n) FROM c; END")
    assert agent.ping().status == "OK"
    started = cpu_ticks(agent)
    agent.send(call, **arguments)
    wait_until(lambda: cpu_ticks(agent) > started + 3, "the trigger to run")
    agent.freeze()
    assert db.is_being_written()
    remove("", "-wal", "-shm")(db)
    agent.thaw()
    return agent.receive()


def cpu_ticks(agent):
    return int(Path(f"/proc/{agent.process.pid}/stat").read_text().split()[13])


def test_a_write_to_files_that_went_meanwhile_is_in_doubt(db, agents):
    writer = agents(db.url())
    reply = remove_all_in_mid_write(db, writer, "holdfast_records", "put", key="new", value="v")
    assert reply.status == "IN_DOUBT"


def test_a_grant_in_files_that_went_meanwhile_is_asked_for_again(db, agents):
    holder = agents(db.url(lease="10m"))
    reply = remove_all_in_mid_write(db, holder, "holdfast_claims", "lock", name="n", wait=FOREVER)
    assert reply.status == "OK"
    assert agents(db.url()).lock(name="n").status == "BUSY"


def test_removing_the_index_again_and_again_under_a_crowd_loses_nothing(db, agents):
    crowd = [agents(db.url(lease="10m")) for _ in range(3)]
    assert crowd[0].put(key="k", value="logged").status == "OK"
    for agent in crowd:
        agent.send("contend", name="n", threads=2, wait=FOREVER)
    witness = agents(db.url())
    for _ in range(20):
        witness.unlock(hold=witness.hold("n").hold)
        side(db, "-shm").unlink(missing_ok=True)
    for agent in crowd:
        agent.cancel()
    assert_exclusive(*(agent.receive() for agent in crowd))
    assert value_for(crowd[0]) == "logged"
    assert db.ask("PRAGMA integrity_check") == [("ok",)]


def test_checkpoints_and_a_long_log_are_not_taken_for_damage(db, agents):
    holder, held = start_holding(db, agents)
    with contextlib.closing(db.connect()) as own:
        own.execute("PRAGMA synchronous = OFF")
        own.execute("CREATE TABLE big (data BLOB)")
        for size, mode in (20_000_000, "PASSIVE"), (1, "RESTART"), (1, "FULL"), (1, "TRUNCATE"):
            own.execute(f"INSERT INTO big VALUES (zeroblob({size}))")
            assert holder.put(key="k", value=mode).status == "OK"
            own.execute(f"PRAGMA wal_checkpoint({mode})")
            assert holder.renew(hold=held.hold).status == "OK"
            db.real.touch()
            assert holder.renew(hold=held.hold).status == "OK"
            assert db.ask("SELECT value FROM holdfast_records") == [(mode.encode(),)]
    assert db.ask("SELECT COUNT(*) FROM big") == [(4,)]


@pytest.mark.parametrize("rename_it", [False, True], ids=["hard link", "renamed"])
def test_a_file_in_use_is_refused_under_a_second_name(db, agents, rename_it):
    start_holding(db, agents)
    if rename_it:
        rename_and_link(db)
    else:
        os.link(db.real, db.real.with_name("aside"))
    refused = agents(f"sqlite://{db.real.with_name('aside')}").lock(name="n")
    assert (refused.status, "another name" in refused.error) == ("UNAVAILABLE", True)
    assert not db.real.with_name("aside-wal").exists()


def test_a_hard_link_draws_a_warning(db, agents):
    os.link(db.real, db.real.with_name("aside"))
    assert any("hard-linked" in warning for warning in agents(db.url()).diagnose().warnings)


def test_side_files_are_as_writable_as_the_file_whatever_the_umask(db):
    db.real.chmod(0o666)
    modes = ["stat", "-c", "%a", side(db, "-wal"), side(db, "-shm")]
    command = [HOLDFAST, "run", "--store", db.url(), "n", *modes]
    assert subprocess.check_output(command, umask=0o077, timeout=PATIENCE) == b"666\n666\n"
