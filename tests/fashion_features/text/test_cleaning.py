import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fashion_features.embedding.config import FeaturesConfig
from fashion_features.text.cleaning import KEPT_CHARACTERS, MAX_CHARACTERS, clean_texts, refusals
from fashion_features.text.words import cut_words
from tests.shops import drawn_shop


def clean(*texts, state=None, **cleaning):
    features = FeaturesConfig.parse({"cleaning": cleaning}, "fashion.toml")
    return clean_texts(pl.Series(texts, dtype=pl.String), features.cleaning, state or {})[0].to_list()


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("ﾜｲﾄﾞﾊﾟﾝﾂ　綿１００％", "ワイドパンツ 綿100%"),
        ("【送料無料】◆麻のシャツ◆", "麻のシャツ"),
        (
            "アイテム説明 細身のデニム。3営業日以内に発送します。裾は切りっぱなし。",
            "細身のデニム。裾は切りっぱなし。",
        ),
        ("Aラインのスカート※モニターにより色が異なる場合があります。", "Aラインのスカート"),
        ("ウール80%のため返品はできません。", "ウール80%のため返品はできません。"),
        ("<p>返品をご希望の方はお問い合わせください。<a href='/help'>詳細はこちら</a></p>", None),
        ("<素材>絹 <ACME>", "<素材>絹 <ACME>"),
        ("<style>p{color:red}</style><p>Wool&nbsp;coat</p><ul><li>Li<b>n</b>ed</li></ul>", "Wool coat Lined"),
        ("&lt;p&gt;Black &amp;amp; white&lt;/p&gt;", "Black & white"),
        ("Fits waist < 80 cm, hip > 90 cm", "Fits waist < 80 cm, hip > 90 cm"),
        ("Tencel™ shirt. Ships within 2 days. Free shipping! https://shop.example/a", "Tencel shirt."),
        ('革のベルト function go() {location.href = "https://shop.example/1";}', "革のベルト"),
        ("綿\0シャツ\u200b", "綿シャツ"),
        (" \n", None),
        (None, None),
    ],
)
def test_boilerplate_goes_and_the_garment_stays(raw, cleaned):
    assert clean(raw) == [cleaned]


def test_a_user_extends_the_rules_or_turns_them_off():
    text = "ACME限定 麻のシャツ。当店は創業50年。送料無料"
    assert clean(text, phrases=["acme限定"], sentences=["創業"]) == ["麻のシャツ。"]
    assert clean(text, built_in="none") == [text]


def test_a_store_keeps_the_rules_that_it_began_with():
    state = {"rules": {"phrases": ["old"], "sentences": [], "keep": []}}
    assert clean("old coat 送料無料", state=state) == ["coat 送料無料"]
    assert clean("old coat 送料無料", state=state, built_in="latest") == ["old coat"]


def test_a_long_text_is_cut_and_one_past_the_limit_refused():
    texts = ["a" * MAX_CHARACTERS, "a" * (MAX_CHARACTERS + 1)]
    assert clean(*texts) == ["a" * KEPT_CHARACTERS, None]
    assert refusals(pl.Series(texts)).is_null().to_list() == [True, False]


@pytest.mark.slow
def test_a_refused_text_is_named_and_its_item_stays(tmp_path, monkeypatch):
    monkeypatch.setattr("fashion_features.text.cleaning.MAX_CHARACTERS", 2000)
    shop = drawn_shop(tmp_path, customers=5, baskets=20)
    products = pl.read_csv(tmp_path / "products.csv", infer_schema=False)
    products[0, "description"] = "wool " * 500
    products.write_csv(tmp_path / "products.csv")
    assert shop.extract()["rejected_rows"] == 1
    (rejected,) = shop.snapshot().table("rejected").to_dicts()
    assert "over the limit of 2,000" in rejected["cause"]
    without_text = shop.snapshot().table("items").filter(~pl.col("has_text"))
    assert without_text["item_id"].to_list() == [rejected["item_id"]]


PIECES = [
    "<b>",
    "<br>",
    "&amp;",
    "&#0;",
    "&#xD800;",
    "<",
    "。",
    "※",
    "送料",
    "綿",
    "wool ",
    "\0",
    "\x1f",
    "\n",
]


@pytest.mark.slow
@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join), max_size=4))
def test_a_text_does_not_depend_on_the_others_and_can_be_cut_into_words(texts):
    together = clean(*texts)
    assert together == [clean(text)[0] for text in texts]
    for text in filter(None, together):
        assert "\0" not in text and text == text.strip()
        assert cut_words(text, "unidic-lite")
