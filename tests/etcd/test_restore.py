"""A server goes back to a copy of its data while its clients are running."""

import shutil

import pytest

from harness.stores.etcd import Etcd


class Restorable(Etcd):
    def save(self):
        self.server.freeze()
        shutil.copytree(self.server.data, self.folder / "copy")
        self.server.thaw()

    def restore(self):
        self.stop()
        self.server.forget()
        (self.folder / "copy").rename(self.server.data)
        self.start()


@pytest.fixture
def own(tmp_path):
    store = Restorable(tmp_path)
    try:
        store.start()
        yield store
    finally:
        store.stop()


def test_a_released_claim_that_comes_back_does_not_live_on_through_its_neighbour(own, agents):
    holder = agents(own.url(lease="60s"))
    neighbour, released = holder.hold("neighbour"), holder.hold("n")
    own.save()
    assert holder.unlock(hold=released.hold).status == "OK"
    own.restore()
    assert holder.renew(hold=neighbour.hold).status == "OK"
    assert agents(own.url()).lock(name="n", wait=10_000).status == "OK"
    assert holder.renew(hold=neighbour.hold).status == "OK"
