import pytest

from tests.needs import need
from tests.upgrades import release


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The variables that make a process the release's."""
    need(release.is_in_history(), f"git, and commit {release.COMMIT} in the history")
    return release.unpack(tmp_path_factory.mktemp("release"))
