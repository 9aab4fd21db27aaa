import pytest

from tests.gadjax.results.hall import write_hall


@pytest.fixture(autouse=True)
def hall(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_hall()
