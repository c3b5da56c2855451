"""Each deployment that a round can run on, and what can be done to its servers."""

from torture.deployments import etcd, kubernetes, redis, redis_replicated, sql, sqlite, zookeeper

DEPLOYMENTS = {
    name: deployment
    for family in (sqlite, redis, redis_replicated, zookeeper, etcd, kubernetes, sql)
    for name, deployment in family.DEPLOYMENTS.items()
}
# MySQL's server is a large download.
USUAL = [name for name, it in DEPLOYMENTS.items() if "mysql" not in name and not it.on_request]
