"""Today's holder changes its hold, while a release's clients wait behind it."""

import pytest

from harness.agent import FOREVER
from harness.process import wait_until
from release.layouts import NAME
from release.versions import TODAY
from sql.test_schema import add_user, grant_as_documented, run_script


def test_released_readers_enter_after_a_downgrade_and_writers_wait(unused, store, old, clients):
    url = unused.url(**({"compat": "curator-rw"} if store.family == "zookeeper" else {}))
    observer, reader, writer = (clients(old, url) for _ in range(3))
    assert observer.unlock(hold=observer.hold(NAME).hold).status == "OK"  # its own schema
    holder = clients(TODAY, url)

    def queue(waiter, **mode):
        count = len(observer.claims(NAME))
        waiter.send("lock", name=NAME, wait=FOREVER, **mode)
        wait_until(lambda: len(observer.claims(NAME)) > count, "the claim to queue")

    for reader_is_first in True, False:
        held = holder.hold(NAME)
        if reader_is_first:
            queue(reader, shared=True)
        queue(writer)
        if not reader_is_first:
            queue(reader, shared=True)
        assert holder.set_label(hold=held.hold, label="reading").status == "OK"
        assert holder.downgrade(hold=held.hold).status == "OK"
        if reader_is_first:
            assert reader.unlock(hold=reader.receive().hold).status == "OK"
        assert not writer.has_replied(0.2)
        assert not reader.has_replied()
        holders = [(it.shared, it.label) for it in observer.claims(NAME) if it.held]
        assert holders == [(True, "reading")]

        assert holder.unlock(hold=held.hold).status == "OK"
        written = writer.receive()
        assert written.token > held.token
        assert writer.unlock(hold=written.hold).status == "OK"
        if not reader_is_first:
            assert reader.unlock(hold=reader.receive().hold).status == "OK"


@pytest.mark.only("postgres", "mariadb", "mysql")
def test_a_user_who_may_not_add_the_routine_keeps_the_hold_and_is_told_the_mend(
    unused, store, old, clients, shell
):
    observer = clients(old, unused.url())
    assert observer.unlock(hold=observer.hold(NAME).hold).status == "OK"  # its own schema
    name, url = add_user(unused)
    if unused.dialect == "postgres":
        grant_as_documented(unused, name)
    holder = clients(TODAY, url)
    held = holder.hold(NAME, label="old")
    changes = holder.set_label, holder.set_lease, holder.downgrade
    for change in changes:
        refused = change(hold=held.hold, label="new", lease=60_000)
        assert refused.status == "DENIED"
        assert "`holdfast schema`" in refused.error
    assert holder.renew(hold=held.hold).status == "OK"
    assert [(it.shared, it.label) for it in observer.claims(NAME)] == [(False, "old")]

    failed = shell.run("run", "--store", url, "--keep-on-failure", "1h", "kept", "false")
    assert failed.returncode == 1
    assert "`holdfast schema`" in failed.stderr
    assert observer.claims("kept")[0].left > 50 * 60_000

    run_script(unused, shell.run("schema", "--store", url).stdout)
    for change in changes:
        assert change(hold=held.hold, label="new", lease=60_000).status == "OK"
    assert [(it.shared, it.label) for it in observer.claims(NAME)] == [(True, "new")]
