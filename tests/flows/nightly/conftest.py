from tests.fashion_features.refresh.conftest import live, probe, shop

__all__ = ["live", "probe", "shop"]
