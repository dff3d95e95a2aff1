"""Drawn shops and their stores, made once for the whole run. Tests must not change them."""

import pytest

from tests.shops import extracted_shop


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """Its baskets follow the planted rule."""
    return extracted_shop(tmp_path_factory.mktemp("shop"), noise=0.05)


@pytest.fixture(scope="session")
def random_shop(tmp_path_factory):
    """Its baskets follow no rule, so a model that beats chance here has a leak."""
    return extracted_shop(tmp_path_factory.mktemp("random-shop"), noise=1.0)
