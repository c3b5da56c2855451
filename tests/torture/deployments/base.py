"""What deployments share."""

import contextlib
import re

from torture.faults import BRIEF, LEASE, Fault, between

USER, PASSWORD = "app", "secret"


class Deployment:
    """A store at the settings that docs/guarantees.md advises. The default suits one `server`."""

    make_store = None
    params = {}  # for the URL
    has_user = True  # clients log in as USER
    shared_modes = "s0", "s3"  # that its layout offers
    has_tasks = True
    has_own_clock = True  # or else delays follow the clients', so those that step use no tasks
    serves_in_order = True
    on_request = False  # runs only when it is named
    steps_clocks = True  # the wall clocks of some clients

    def __init__(self, folder, journal):
        self.store = self.make_store(folder)
        self.journal = journal
        self.links = []
        self.direct_clients = []  # the names of those without a link

    def start(self):
        self.store.start()

    def link(self):
        """A route for one client, with faults of its own."""
        self.links.append(self._make_link())
        return self.links[-1]

    def _make_link(self):
        return self.store.link()

    def url(self, link):
        url = (link or self.store).url(lease=LEASE, timeout=LEASE, **self.params)
        return re.sub(r"://(\w+@)?", f"://{USER}:{PASSWORD}@", url) if self.has_user else url

    def residue(self):
        return self.store.residue()

    def outages(self):
        """The faults that take servers away."""
        server = self.store.server
        return [
            Fault("server-kill", "server", lambda: between(server.kill, self.store.start), BRIEF),
            Fault("server-freeze", "server", lambda: between(server.freeze, server.thaw)),
        ]

    def maintenance(self, workers):
        """What operators and other programs do to a store that stays up."""
        return []

    def _lead_links_to(self, port):
        for link in self.links:
            link.lead_to(port)

    def close(self):
        for link in self.links:
            link.close()
        self.store.stop()


@contextlib.contextmanager
def rotated_password(set_password, disconnect):
    """The clients cannot be given the new one, so the old one comes back in the end."""
    with between(lambda: set_password("rotated"), lambda: set_password(PASSWORD)):
        disconnected = disconnect()
        yield lambda: disconnected


def member_outages(store):
    """Each way to lose a Quorum's member. Their lengths count from when the rest have a leader."""

    def lose(role, how):
        leader = store.leader()
        return store.without(leader if role == "leader" else store.others(leader)[0], how)

    return [
        Fault(f"{role}-{how}", "server", lambda role=role, how=how: lose(role, how))
        for role in ("leader", "follower")
        for how in ("kill", "freeze", "isolate")
    ]
