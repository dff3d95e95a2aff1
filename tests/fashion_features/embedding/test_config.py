import pytest

from fashion_features.embedding.config import FeaturesConfig
from storage import UserError


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"image": ["resnet5"]}, "Did you mean 'resnet50'"),
        ({"image": ["minilm"]}, "unknown family of image encoders"),
        ({"text": [{"family": "birt", "model": "org/name"}]}, "Did you mean 'bert'"),
        ({"text": [{"family": "bert"}]}, "needs a `model`"),
        ({"text": ["minilm", "minilm"]}, "two encoders are called"),
        ({"text": [3]}, "write an encoder as"),
        ({"cleaning": {"phrases": ["(sale"]}}, "unclosed group"),
        ({"cleaning": {"sentences": ["x*"]}}, "matches every text"),
    ],
)
def test_a_wrong_config_is_named(table, message):
    with pytest.raises(UserError, match=message):
        FeaturesConfig.parse(table, "fashion.toml")
