"""Deliberately broken builds: a change to the source, and the scene that must expose it."""

from collections.abc import Callable
from typing import NamedTuple

from harness.stores.mysql import MariaDb
from harness.stores.postgres import Postgres
from harness.stores.redis import Redis
from harness.stores.redis_sentinel import Sentinel
from harness.stores.sql_pair import MariaDbPair, PostgresPair
from harness.stores.sqlite import Sqlite
from harness.stores.zookeeper import ZooKeeper
from torture.aimed import any_store, etcd, guard, redis, sql, tasks, zookeeper
from torture.workshop import Edit

LUA = "src/store/redis/layouts/lua"
SQL = "src/store/sql"
ZOOKEEPER = "src/store/zookeeper"


class Breakage(NamedTuple):
    edits: list
    scene: Callable
    store: Callable  # makes it in a folder
    violation: str = "conflicting holds were valid at once"  # the summary that the checker gives


CORE_AND_REDIS = {
    "release-ignores-the-claim-id": Breakage(
        [Edit(f"{LUA}/release_step.lua", "string.find(lone, '1 ' .. id, 1, true) ~= 1", "false")],
        redis.late_release,
        Redis,
    ),
    "deadline-counted-from-the-reply": Breakage(
        [
            Edit(
                "src/lock/lease.c",
                "hfi_after(sent, granted_ms)",
                "hfi_after(hfi_now(), granted_ms)",
            )
        ],
        redis.slow_grant,
        Redis,
    ),
    "tokens-restart": Breakage(
        [Edit(f"{LUA}/mint.lua", "local token = micros", "local token = '1'")],
        any_store.empty_restart,
        Redis,
        "a token did not rise",
    ),
    "no-wait-for-replicas": Breakage(
        [Edit("src/store/redis/layouts/steps.h", "HFI_REDIS_DURABLE | HFI_REDIS_GRANT", "0")],
        redis.lagging_failover,
        Sentinel,
    ),
    "redis-address-never-checked": Breakage(
        [
            Edit(
                "src/store/redis/topology/inquiry.c", "hfi_redis_ask_address(node, &share)", "HF_OK"
            )
        ],
        redis.failover_behind_one_address,
        Redis,
    ),
    "limit-off-by-one": Breakage(
        [Edit(f"{LUA}/queue.lua", "q.holders < c.limit", "q.holders <= c.limit")],
        any_store.crowd,
        Redis,
        "more holders than the limit",
    ),
    "fence-ignored": Breakage(
        [Edit(f"{LUA}/record.lua", "return {'fenced'}", "fence = seen")],
        any_store.late_write,
        Redis,
        "a stale token was accepted",
    ),
    "leases-never-end": Breakage(
        [Edit(f"{LUA}/claim_step.lua", "'NX', 'PX', lease", "'NX'")],
        any_store.dead_holder,
        Redis,
        "a waiter starved although all was healed",
    ),
    "a-counter-for-each-name": Breakage(
        [
            Edit(
                f"{LUA}/mint.lua",
                "return token, first",
                "redis.call('SET', KEYS[1] .. ':last', 1) return token, first",
            )
        ],
        any_store.one_off_name,
        Redis,
        "an unused lock was left on the store",
    ),
}

WARNING_DROPPED = Edit(f"{SQL}/postgres/connection.c", "unconfirmed = true", "unconfirmed = false")
COUNT_IGNORED = Edit(
    f"{SQL}/mysql/replication.c", "status == HF_OK && may_be_un", "false && may_be_un"
)
POSIX_LOCKS = [
    Edit(f"{SQL}/sqlite/descriptors.c", f"F_OFD_{verb}", f"F_{verb}") for verb in ("SETLK", "GETLK")
]
REMOVAL_UNNOTICED = Edit(f"{SQL}/sqlite/stale.c", "in_place || go_stale(files, moved)", "true")
NOTICES_IGNORED = Edit(f"{SQL}/sqlite/notices.c", "found.l_type != F_RDLCK", "true")

ON_SQL = {
    "postgres-unconfirmed-grant": Breakage([WARNING_DROPPED], sql.cancelled_grant, PostgresPair),
    "postgres-unconfirmed-renewal": Breakage(
        [WARNING_DROPPED], sql.cancelled_renewals, PostgresPair
    ),
    "mariadb-unconfirmed-grant": Breakage([COUNT_IGNORED], sql.cancelled_grant, MariaDbPair),
    "mariadb-unconfirmed-renewal": Breakage([COUNT_IGNORED], sql.cancelled_renewals, MariaDbPair),
    "postgres-address-never-checked": Breakage(
        [Edit(f"{SQL}/address.c", "sql->address.server == 0", "true")],
        sql.failover_behind_one_address,
        PostgresPair,
    ),
    "sqlite-posix-locks": Breakage(
        [*POSIX_LOCKS, REMOVAL_UNNOTICED, NOTICES_IGNORED], sql.holder_opens_the_file, Sqlite
    ),
    "sqlite-removal-unnoticed": Breakage(
        [REMOVAL_UNNOTICED, NOTICES_IGNORED], sql.renewals_into_removed_files, Sqlite
    ),
    "sqlite-notices-ignored": Breakage([NOTICES_IGNORED], sql.grant_in_removed_files, Sqlite),
    "postgres-claim-locks-no-row": Breakage(
        [Edit(f"{SQL}/routines/enter.sql", " {for_update}", "")],
        sql.simultaneous_claims,
        Postgres,
    ),
    "mariadb-fence-ignored": Breakage(
        [Edit(f"{SQL}/routines/write.sql", ":fence > 0 AND :fence < :seen", ":fence < 0")],
        any_store.late_write,
        MariaDb,
        "a stale token was accepted",
    ),
    "sqlite-renewal-in-the-wrong-unit": Breakage(
        [Edit(f"{SQL}/routines/renew.sql", ":now + 1000 * CAST", ":now + CAST")],
        any_store.long_hold,
        Sqlite,
    ),
}

ON_ZOOKEEPER = {
    "zookeeper-reader-ignores-a-writer": Breakage(
        [Edit(f"{ZOOKEEPER}/queue.c", "a->mode == HF_EXCLUSIVE || b->mode", "b->mode")],
        any_store.reader_behind_a_writer,
        ZooKeeper,
    ),
    "zookeeper-session-as-long-as-asked": Breakage(
        [
            Edit(
                f"{ZOOKEEPER}/monitor.c",
                "zoo_recv_timeout(session->handle)",
                "session->zk->base.lease_ms",
            )
        ],
        zookeeper.clamped_session,
        zookeeper.with_short_sessions,
    ),
    "zookeeper-token-from-the-node-version": Breakage(
        [Edit(f"{ZOOKEEPER}/queue.c", "node->czxid", "node->version + 1")],
        zookeeper.reused_name,
        ZooKeeper,
        "a token did not rise",
    ),
}

ON_ETCD = {
    "etcd-keep-alive-needs-no-majority": Breakage(
        [
            Edit(
                "src/store/etcd/kv.c",
                "HFI__RANGE_REQUEST__INIT;",
                "HFI__RANGE_REQUEST__INIT; request.serializable = true;",
            )
        ],
        etcd.deposed_leader,
        etcd.with_a_slow_member,
    ),
}

GUARD = {
    "guard-spares-what-a-stopped-job-leaves": Breakage(
        [Edit("cli/job/relay.c", " && !relay->told_to_stop", "")],
        guard.script_exits_on_term,
        Redis,
    ),
    "guard-never-kills": Breakage(
        [
            Edit("cli/job/guard.c", "signal_scope(guard, SIGKILL)", "signal_scope(guard, SIGTERM)"),
            Edit("cli/job/guard.c", "guard->to_relay >= 0) {", "false) {"),
        ],
        guard.work_ignores_term,
        Redis,
    ),
    "guard-adopts-no-orphans": Breakage(
        [Edit(f"cli/job/{file}.c", "SUBREAPER, 1", "SUBREAPER, 0") for file in ("tree", "relay")],
        guard.work_is_an_orphan,
        Redis,
    ),
    "guard-ignores-the-deadline": Breakage(
        [Edit("cli/job/guard.c", "guard->lease_end = message->at", "guard->lease_end = NEVER")],
        guard.holdfast_is_paused,
        Redis,
    ),
}

TASKS = {
    "task-add-is-not-resent": Breakage(
        [Edit("src/data/task_add.c", "settle_doubt(client->store, &add, call)", "HF_IN_DOUBT")],
        tasks.lost_add_reply,
        Redis,
        "a lost reply left an add in doubt",
    ),
    "task-repeat-goes-unnoticed": Breakage(
        [Edit(f"{LUA}/task_add.lua", "repeated = seen and", "repeated = false and")],
        tasks.lost_add_reply,
        Redis,
        "a refused add was applied",
    ),
    "task-id-is-not-looked-up": Breakage(
        [Edit(f"{LUA}/task_add.lua", "if old and old.state", "if false and old.state")],
        tasks.repeated_id,
        Redis,
        "a queued id was added twice",
    ),
    "task-goes-with-its-lease": Breakage(
        [Edit(f"{LUA}/task_settle.lua", "fail(t, '', 0)", "remove(t)")],
        tasks.dead_worker,
        Redis,
        "an accepted task was lost",
    ),
    "task-lease-is-too-long": Breakage(
        [Edit(f"{SQL}/tasks/task_take.sql", "due = :now + :lease", "due = :now + 6 * :lease")],
        tasks.dead_worker,
        Sqlite,
        "a dead worker's task did not return in time",
    ),
    "task-ending-ignores-the-claim-id": Breakage(
        [Edit(f"{SQL}/tasks/routines.c", "claim = :id AND :number IN (0,", ":number IN (-1,")],
        tasks.late_finish,
        Sqlite,
    ),
    "task-newest-first": Breakage(
        [Edit(f"{SQL}/tasks/task_take.sql", "BY number LIMIT 1 {", "BY number DESC LIMIT 1 {")],
        tasks.backlog,
        Sqlite,
        "a newer task started first",
    ),
}

BREAKAGES = CORE_AND_REDIS | ON_SQL | ON_ZOOKEEPER | ON_ETCD | GUARD | TASKS
