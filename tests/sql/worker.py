"""A process that uses the queue "q", and has a connection of the application's own."""

from sql.bank import WAIT, Teller

READY, DELAYED, RUNNING, DEAD = range(4)


class Worker(Teller):
    program = "task_agent"

    def must_add(self, *ids, **options):
        for name in ids:
            reply = self.add(id=name, **{"value": name, **options})
            assert reply.status == "OK", reply

    def must_take(self, **options):
        reply = self.take(wait=WAIT, **options)
        assert reply.status == "OK", reply
        return reply

    def work(self):
        """Takes and finishes a task, and gives its id."""
        task = self.must_take()
        assert self.finish().status == "OK"
        return task.id

    def bury(self, name):
        """Makes a dead task."""
        self.must_add(name)
        assert self.must_take(attempts=1).id == name
        assert self.fail().status == "OK"

    def counts(self):
        reply = self.count()
        assert reply.status == "OK", reply
        return reply.counts
