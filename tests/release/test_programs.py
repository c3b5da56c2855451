"""Programs that were compiled against a release's headers, on today's library."""

import re
import subprocess
from pathlib import Path

import pytest

from cli.shell import finish
from harness import BUILD, ROOT, c_tests
from release.layouts import NAME, each_layout
from release.versions import PROGRAMS, releases

# A release's tests of what has since changed on purpose. Today's suite has its own version of each.
OUTDATED = {
    # It allows five library threads, and there are now workers and a watchdog for each shard.
    ("4d8f504", "many_holds_and_waiters_survive_a_stuck_callback_on_few_threads_and_connections"),
    # It makes up a later release's option, and puts it where keep_ms now is.
    ("4d8f504", "options_from_a_later_release_work_unless_they_ask_for_more"),
}


def c_tests_of(program):
    """Parameters: each release's tests in that program."""
    cases = [(old, name) for old in releases() for name in c_tests.names(old.program(program))]
    cases = [(old, name) for old, name in cases if (old.name, name) not in OUTDATED]
    return pytest.mark.parametrize(
        ("release", "name"), cases, ids=[f"{old.name}-{name}" for old, name in cases]
    )


def exports(library):
    """With the version of each, which a program asks for too."""
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return set(re.findall(r" (hf_\w+)@+(\S+)", listing))


def test_every_function_is_still_exported(old):
    released = exports(old.prefix / "lib/libholdfast.so")
    assert released
    assert released <= exports(BUILD / "lib/libholdfast.so")


def test_its_sources_compile_against_todays_headers_without_a_warning(old):
    folders = "examples", "cli", "tests/agent", "tests/conformance", "tests/collections"
    sources = [path for folder in folders for path in (old.source / folder).rglob("*.c")]
    own_headers = [f"-I{old.source / path}" for path in ("cli", "tests/support", folders[3])]
    flags = ["-fsyntax-only", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"]
    subprocess.run(["cc", *flags, *own_headers, *sources], check=True)


@pytest.mark.parametrize("program", ["holdfast", *PROGRAMS])
def test_each_program_finds_the_library_that_it_is_tested_on(old, upgraded, program):
    for version, prefix in (old, old.prefix), (upgraded, BUILD):
        listing = subprocess.check_output(["ldd", version.program(program)], text=True)
        library = Path(re.search(r"libholdfast\S* => (\S+)", listing)[1])
        assert library.resolve().parent == (prefix / "lib").resolve()


@each_layout
def test_its_agent_locks_through_todays_library_and_module(store, layout, upgraded, clients):
    agent, rival = (clients(upgraded, layout.url(store)) for _ in range(2))
    held = agent.hold(NAME)
    assert rival.lock(name=NAME).status == "BUSY"
    assert [claim.token for claim in rival.claims(NAME)] == [held.token]
    assert agent.renew(hold=held.hold).status == "OK"
    assert agent.unlock(hold=held.hold).status == "OK"
    assert rival.hold(NAME).token > held.token

    maps = Path(f"/proc/{agent.process.pid}/maps").read_text()
    loaded = re.findall(r"/.*/(?:libholdfast\.so.*|holdfast/\w+\.so)$", maps, re.M)
    assert {Path(path).parent for path in loaded} == {BUILD / "lib", BUILD / "lib/holdfast"}


@c_tests_of("conformance")
def test_its_conformance_tests_pass(store, release, name, upgrade):
    program = upgrade(release).program("conformance")
    c_tests.run(program, name, TEST_STORE=store.url(), TEST_FAMILY=store.family)


@pytest.mark.stores("redis")
@c_tests_of("collections")
def test_its_tests_of_collections_pass(store, release, name, upgrade):
    c_tests.run(upgrade(release).program("collections"), name, TEST_STORE=store.url())


@c_tests_of("once")
def test_its_tests_of_periods_pass(store, release, name, upgrade):
    c_tests.run(upgrade(release).program("once"), name, TEST_STORE=store.url())


def test_its_balance_example_loses_no_deposit(store, upgraded):
    output = subprocess.check_output([upgraded.program("balance"), store.url()], text=True)
    assert re.search(r"With the lock: +balance 200, +0 deposits lost", output)


def test_its_leader_example_steps_down_when_its_lock_is_broken(store, upgraded, shell):
    env = {"HOLDFAST_STORE": store.url(lease="4s")}
    leader = shell.spawn(upgraded.program("leader"), NAME, 1, env=env)
    assert leader.stdout.readline().startswith("leading")
    shell.ok("break", "-q", NAME, "--force", "--now")
    assert leader.stdout.readline().startswith("stepping down")


@pytest.mark.stores("sql")
@pytest.mark.parametrize("way", ["pessimistic", "optimistic", "lock", "record"])
def test_its_inventory_example_sells_exactly_the_stock_on_both_libraries_at_once(
    unused, old, upgraded, shell, way
):
    example = (old.source / "examples/inventory.c").read_text()
    for statement in re.findall(r"^ \*   ((?:CREATE|INSERT) .*)", example, re.M):
        unused.ask(statement)
    shell.ok("record", "put", "--store", unused.url(), "stock/widget", "100", env=old.env)
    programs = [version.program("inventory") for version in (old, upgraded) * 2]
    sellers = [shell.spawn(program, way, unused.url()) for program in programs]
    sales = [finish(seller) for seller in sellers]
    assert [(sale.returncode, sale.stderr) for sale in sales] == [(0, "")] * len(sales)
    assert sum(int(sale.stdout.split()[1]) for sale in sales) == 100
