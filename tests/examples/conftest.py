from cli.conftest import shell  # noqa: F401 (a fixture)
