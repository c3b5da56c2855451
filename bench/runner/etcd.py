"""The rows that race etcd's own lock: clientv3's Mutex, and `etcdctl lock`."""

from collections.abc import Iterator

from runner.compare import compare, race_peers, time_commands
from runner.lines import Line
from runner.race import Load
from runner.stage import Stage


def etcd(stage: Stage) -> Iterator[Line]:
    for work, load, clients, target in (
        ("one thread", Load(), 1, "≥ 1.2"),
        ("16 clients, one name, 100 µs of work", Load(threads=16, work_us=100), 16, "≥ 3"),
    ):
        entrants = race_peers(stage, stage.etcd.base_url(), load, ["clientv3"], clients)
        yield from compare(f"etcd, {work}", entrants, {"clientv3": target})


def etcd_command(stage: Stage) -> Iterator[Line]:
    ours, theirs = time_commands(
        stage,
        [stage.installed_command, "run", "--store", stage.etcd.base_url(), "bench", "--", "true"],
        stage.etcd.server.etcdctl_command("lock", "bench", "true"),
    )
    work = "`holdfast run NAME -- true` on etcd"
    yield Line(work, "µs, median", ours, "`etcdctl lock`", theirs, "≤ 0.5", role="peer")
