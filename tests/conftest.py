import pytest
from support import Bench


@pytest.fixture(params=["ik", "osc"])
def controller(request):
    return request.param


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Opens sessions in a scratch folder, and closes them afterwards."""
    monkeypatch.chdir(tmp_path)
    opened = []

    def open_bench(**options):
        opened.append(Bench(**options))
        return opened[-1]

    yield open_bench
    for each in opened:
        each.session.close()
