"""What ZooKeeper's ensemble and etcd's cluster have in common."""

import contextlib


class Quorum:
    """For a store that has leader(), others() and isolate(), and whose start() ends a partition."""

    @contextlib.contextmanager
    def without(self, server, how):
        """`how` is "kill", "freeze" or "isolate". It is entered once the others have a leader."""
        if how == "isolate":
            self.isolate(server)
        else:
            getattr(server, how)()
        try:
            self.leader(self.others(server))
            yield
        finally:
            if how == "freeze":
                server.thaw()
            self.start()
