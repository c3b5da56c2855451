import pytest

from cli.shell import Shell


@pytest.fixture
def shell(request, tmp_path, _no_user_settings):
    """A shell on the test's `store` if it has one, and otherwise on a SQLite file of its own."""
    if "store" in request.fixturenames:
        url = request.getfixturevalue("store").url()
    else:
        url = f"sqlite://{tmp_path}/locks.db"
    made = Shell(tmp_path, url)
    with made.cleanup:
        yield made
        made.let_go()
