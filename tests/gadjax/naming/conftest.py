import pytest

from tests.oracles.siglip import recipe


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    return str(recipe.write_model(tmp_path_factory.mktemp("siglip")))
