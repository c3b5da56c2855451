"""The tables of ShedLock and of Spring's JdbcLockRegistry, as an application would create them."""

import re

LAYOUTS = "shedlock", "spring6", "spring7"
SPRING_TTL_MS = 60000


class PeerTable:
    """One of LAYOUTS, named after the store's namespace. `params` are what a URL needs for it.

    `time` replaces the type of its times.
    """

    def __init__(self, store, layout, time=None, prefix=None):
        self.store, self.layout = store, layout
        self.prefix = prefix or f"{store.namespace}_"
        self.name = f"{self.prefix}LOCK"
        mysql = store.dialect == "mysql"
        if layout == "shedlock":
            time = time or ("TIMESTAMP(3)" if mysql else "TIMESTAMP")
            columns = f"""name VARCHAR(64) PRIMARY KEY, lock_until {time} NOT NULL,
                locked_at {time} NOT NULL, locked_by VARCHAR(255) NOT NULL"""
            self.params = {"compat": "shedlock", "table": self.name, "peer_time": "db"}
        else:
            time = time or ("DATETIME(6)" if mysql else "TIMESTAMP")
            until = f"EXPIRED_AFTER {time} NOT NULL," * (layout == "spring7")
            columns = f"""LOCK_KEY CHAR(36), REGION VARCHAR(100), CLIENT_ID CHAR(36),
                CREATED_DATE {time} NOT NULL, {until} PRIMARY KEY (LOCK_KEY, REGION)"""
            self.params = {"compat": "spring", "prefix": self.prefix, "skew": 0}
            if layout == "spring6":
                self.params["ttl"] = f"{SPRING_TTL_MS}ms"
        store.ask(f"CREATE TABLE {self.name} ({columns}){' CHARSET utf8mb4' * mysql}")

    def url(self, via=None, **params):
        """`via` is a link or a user. A parameter that is None is left out."""
        params = {
            key: value for key, value in {**self.params, **params}.items() if value is not None
        }
        return (via or self.store).url(**params)

    def jdbc_url(self):
        scheme = "postgresql" if self.store.dialect == "postgres" else "mariadb"
        user, place = re.match(r".*//(\w+)@([^?]*)", self.store.base_url()).groups()
        unprepared = "&prepareThreshold=0" * (scheme == "postgresql")  # for PgBouncer
        return f"jdbc:{scheme}://{place}?user={user}{unprepared}"

    def rows(self, columns="*"):
        return self.store.ask(f"SELECT {columns} FROM {self.name}")

    def utc(self, seconds=0):
        """SQL for the time that far ahead."""
        if self.store.dialect == "mysql":
            return f"UTC_TIMESTAMP(6) + INTERVAL {round(seconds * 1e6)} MICROSECOND"
        return f"timezone('UTC', clock_timestamp()) + INTERVAL '{seconds} seconds'"
