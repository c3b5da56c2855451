"""Each deployment that a round can run on, and what can be done to its servers."""

from torture.deployments import redis, sql, sqlite, zookeeper

DEPLOYMENTS = {
    **sqlite.DEPLOYMENTS,
    **redis.DEPLOYMENTS,
    **zookeeper.DEPLOYMENTS,
    **sql.DEPLOYMENTS,
}
USUAL = [name for name in DEPLOYMENTS if "mysql" not in name]  # whose server is a large download
