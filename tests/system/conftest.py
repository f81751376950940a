import psutil
import pytest

from hosts import Cluster


@pytest.fixture(scope="session", autouse=True)
def _no_route_out():
    """Ray's defaults ask cloud metadata addresses where they are."""
    if any(status.isup for name, status in psutil.net_if_stats().items() if name != "lo"):
        pytest.exit("Run these with `make system-test`, which leaves them only loopback.", 2)


@pytest.fixture
def cluster(study):
    with Cluster([study.folder]) as hosts:
        yield hosts
