"""A hold that was taken by id, beside a release that has no such thing."""

import pytest


@pytest.mark.only("redis", "sqlite")
def test_a_release_respects_the_hold_and_refuses_its_handle(store, old, shell):
    handle = shell.ok("acquire", "n", "--lease", "10m", "--id", "web1").strip()
    assert shell.run("run", "-n", "n", "true", env=old.env).returncode == 75
    assert shell.run("release", handle, env=old.env).returncode == 64
    shell.ok("run", "--handle", handle, old.program("holdfast"), "run", "-n", "n", "true")
    shell.ok("release", handle)
    shell.ok("run", "-n", "n", "true", env=old.env)
