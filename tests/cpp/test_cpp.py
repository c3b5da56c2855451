"""The C++ tests of this folder. The header is the same on every store, so most run on one."""

import pytest

from harness import c_tests
from login.accounts import account_on

EVERYWHERE = [
    "a_loss_is_thrown_by_unlock_or_else_reported_once",
    "threads_share_mutexes_and_lock_them_in_any_order",
    "coroutines_on_one_thread_take_turns",
]
PASSWORD = "a_password_callback_logs_in_or_says_why_not"
REST = [name for name in c_tests.names("cpp_tests") if name not in (*EVERYWHERE, PASSWORD)]


@pytest.mark.only("sqlite", "redis", "postgres", "mariadb", "zookeeper")
@pytest.mark.parametrize("name", EVERYWHERE)
def test_on_each_kind_of_store(store, link, name):
    c_tests.run_with_link("cpp_tests", name, store, link)


@pytest.mark.only("redis")
@pytest.mark.parametrize("name", REST)
def test_on_one_store(store, link, name):
    c_tests.run_with_link("cpp_tests", name, store, link)


@pytest.mark.only("redis")
def test_password(store):
    account = account_on(store)
    account.set_password("secret")
    c_tests.run("cpp_tests", PASSWORD, TEST_STORE=account.url(), TEST_PASSWORD="secret")
