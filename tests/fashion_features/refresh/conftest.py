import pytest

from tests.fashion_features.refresh.shop import Shop
from tests.fashion_features.refresh.till import Till


@pytest.fixture
def shop(tmp_path, monkeypatch):
    shop = Shop(tmp_path / "shop")
    monkeypatch.chdir(shop.folder)
    return shop


@pytest.fixture
def live(shop):
    """A shop after its first night."""
    shop.extract()
    return shop


@pytest.fixture
def probe(tmp_path, monkeypatch):
    monkeypatch.setenv("PROBE", str(tmp_path))
    return tmp_path


@pytest.fixture
def till(tmp_path):
    return Till(tmp_path)
