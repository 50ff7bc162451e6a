import pytest

from motrix_workbench.robots import cache


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    """Each test loads its files afresh, and leaves the user's cache alone."""
    monkeypatch.setattr(cache, "FOLDER", tmp_path / "cache")
    return cache.FOLDER


@pytest.fixture
def write(tmp_path):
    def write(content, name="robot.xml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
