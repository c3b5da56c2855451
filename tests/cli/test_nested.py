"""A run inside a run."""

import pytest

from cli.shell import HOLD, STUBBORN_TREE, TREE_IS_DEAD, assert_fails, finish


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
