import pytest


@pytest.fixture(scope="session", autouse=True)
def private_mesh_cache(tmp_path_factory):
    from motrix_workbench.panels.web import mesh_cache

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mesh_cache, "user_cache_path", tmp_path_factory.getbasetemp().joinpath)
        yield
