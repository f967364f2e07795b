from tests.support.mock_servers.fixtures import mock, tiny  # noqa: F401
