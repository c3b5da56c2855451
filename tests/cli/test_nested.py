"""A run inside a run."""

import pytest

from cli.shell import HOLD, STUBBORN_TREE, TREE_IS_DEAD, assert_fails, finish
from harness import HOLDFAST


def test_reentry_works_at_any_depth_and_through_other_locks(shell):
    line = "run a holdfast run -n b holdfast run -n a holdfast run -ns a holdfast run -n b"
    assert shell.ok(*line.split(), "printenv", "HOLDFAST_NAME") == "b\n"


def test_the_outer_lock_stays_held_after_a_nested_run(shell):
    assert (
        shell.run("run", "n", "-c", "holdfast run n false || holdfast status -q n").returncode == 0
    )


@pytest.mark.parametrize("other", ["sqlite:other.db", "$HOLDFAST_STORE?namespace=other"])
def test_the_same_name_elsewhere_is_another_lock(shell, other):
    shell.ok("run", "n", "-c", f'HOLDFAST_STORE="{other}" holdfast run -n n holdfast status -q n')


def test_another_url_for_the_same_store_reenters(shell):
    shell.ok("run", "n", "holdfast", "run", "--store", "sqlite:locks.db", "-n", "n", "true")


def test_exclusive_inside_shared_is_refused_at_once(shell):
    assert_fails(shell.run("run", "-s", "n", "holdfast", "run", "n", "true"), 64, "inside a shared")


@pytest.mark.parametrize("how", ["", "--now"])
def test_a_lost_hold_is_neither_reentered_nor_silently_replaced(shell, how):
    job = f"holdfast break -q n --force {how}; holdfast run n touch ran; echo $?"
    done = shell.run("run", "n", "-c", job)
    assert (done.returncode, done.stdout) == (125, "125\n")
    assert "cannot re-enter 'n'" in done.stderr
    assert not shell.exists("ran")


def test_a_nested_job_is_dead_before_the_outer_lock_is_released(shell):
    (shell.folder / "tree").write_text(STUBBORN_TREE)
    job = f"(holdfast run n sh tree; echo $? > status) & {HOLD}"
    outer = shell.start("run", "--grace", "300ms", "n", "-c", job)
    shell.tree()
    successor = shell.queue("n", "-c", TREE_IS_DEAD)
    shell.let_go()
    assert finish(successor).returncode == 0
    assert_fails(finish(outer), 0, "outer hold of 'n' ended")
    assert shell.lines("status") == ["125"]


def test_a_nested_job_dies_when_the_outer_lock_is_lost(shell):
    outer = shell.start("run", "--lease", "2s", "n", "holdfast", "run", "n", "-c", STUBBORN_TREE)
    shell.tree()
    shell.ok("break", "n", "--force")
    shell.ok("run", "n", "-c", TREE_IS_DEAD)
    assert finish(outer).returncode == 125


def test_a_copy_of_the_jobs_environment_holds_nothing(shell):
    outer = shell.start("run", "n", "-c", f"env | grep ^HOLDFAST_HELD > held; {HOLD}")
    copied = dict(line.split("=", 1) for line in shell.wait_for("held"))
    assert_fails(shell.run("run", "-n", "n", "true", env=copied), 75, "busy")
    shell.let_go()
    finish(outer)
    shell.ok("run", "-n", "n", "holdfast", "status", "-q", "n", env=copied)


CLEAN = 'env -i PATH="$PATH"'


@pytest.mark.parametrize(
    "url", ['"$HOLDFAST_STORE"', "sqlite:./locks.db?timeout=9s"], ids=["same", "respelt"]
)
@pytest.mark.parametrize("between", ["", "exec", "holdfast run other", "holdfast run n setsid -w"])
def test_a_run_behind_a_cleaned_environment_reenters(shell, between, url):
    nested = f"{CLEAN} holdfast run --store {url} -n -E 0 n printenv HOLDFAST_TOKEN"
    outer, inner = shell.ok("run", "n", "-c", f"echo $HOLDFAST_TOKEN; {between} {nested}").split()
    assert inner == outer


def test_a_cleaned_environment_that_leads_to_another_store_is_pointed_out(shell):
    done = shell.run("run", "n", "-c", f"{CLEAN} HOME=$PWD holdfast run n echo ran")
    assert_fails(done, 0, "an outer run holds 'n' on another store", "--store")
    assert done.stdout == "ran\n"


@pytest.mark.parametrize("options", [[], ["-n", "-E", "0"], ["--once-for", "today"]])
def test_a_run_that_cannot_reach_the_one_around_it_fails_at_once(shell, options):
    apart = ["unshare", "--map-root-user", "--net"]
    done = shell.run("run", "n", *apart, "holdfast", "run", *options, "n", "true")
    assert_fails(done, 64, "cannot re-enter 'n'", "network namespace")


def test_a_run_in_a_pid_namespace_of_its_own_reenters(shell):
    apart = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    shell.ok("run", "n", *apart, "holdfast", "run", "-n", "n", "holdfast", "run", "-n", "n", "true")


def test_on_every_store_a_cleaned_environment_and_another_url_reenter(store, shell):
    url = store.url(timeout="9s").replace("127.0.0.1", "localhost")
    clean = ["env", "-i", HOLDFAST, "run", "--store", url]
    shell.ok("run", "n", *clean, "-n", "n", *clean, "-n", "n", "/bin/true")
