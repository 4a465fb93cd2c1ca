from contextlib import ExitStack

import pytest

from tests.deploy.cluster import Cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with ExitStack() as cleanup:
        yield Cluster(tmp_path_factory.mktemp("cluster"), cleanup)
