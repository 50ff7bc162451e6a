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


def pytest_terminal_summary(terminalreporter):
    """One line on what was left out, in place of a line for each test."""
    skipped = terminalreporter.stats.get("skipped", [])
    if reasons := sorted({report.longrepr[2].removeprefix("Skipped: ") for report in skipped}):
        needs = "; ".join(reason.split(":")[0] for reason in reasons)
        terminalreporter.write_line(f"Left out ({needs}). `.ci/run` installs and runs it all.")
