"""Python reads what the commands read."""

import io
from datetime import UTC, date, datetime

import polars as pl
import pytest

from storage import UserError
from tests.awkward_shop import BOTTOM, CUSTOMER, TOP, fashion

pytestmark = pytest.mark.slow


def lines(**columns):
    return pl.DataFrame({"outfit": "a", "item": [TOP, BOTTOM], **columns})


def test_dates_zones_and_emails_score_as_in_a_file(own_shop, tmp_path):
    spelling = '[source]\ntimezone = "Asia/Tokyo"\ndate_order = "day-first"\n'
    own_shop.config.write_text(own_shop.config.read_text().replace("[source]\n", spelling))
    own_shop.extract(rebuild=True)
    model = own_shop.load("deepfmp")

    def score(**columns):
        return model.score(lines(**columns))["score"].item()

    lines(user=CUSTOMER, time="04/03/2025").write_csv(tmp_path / "asked.csv")
    printed = fashion("score", own_shop.model("deepfmp"), tmp_path / "asked.csv")
    expected = pytest.approx(pl.read_csv(io.StringIO(printed))["score"].item(), abs=1e-6)
    for time in ("04/03/2025", date(2025, 3, 4), datetime(2025, 3, 4), datetime(2025, 3, 3, 15, tzinfo=UTC)):
        assert score(user=f" {CUSTOMER.upper()}", time=time) == expected
    assert score(user=CUSTOMER, time=datetime(2025, 3, 4, tzinfo=UTC)) != expected
    assert score(time="04/03/2025") != expected

    (best,) = model.recommend(TOP, k=1, user=CUSTOMER).iter_rows(named=True)
    assert "customer's usual" in best["reason"]
    assert best["score"] == pytest.approx(score(item=[TOP, best["item_id"]], user=CUSTOMER), abs=1e-5)


@pytest.mark.parametrize(
    ("outfits", "cause"),
    [
        (lines(time="soon"), "'soon', which is no valid time"),
        (lines(time="01/02/2025"), "could be day-first or month-first"),
        (lines(time=True), "no valid time"),
        (lines(user=[{"id": 1}] * 2), "neither text nor numbers"),
        (lines(item=[TOP, " "]), "every line needs an 'item'"),
        ([TOP, BOTTOM], "list of lists"),
        (None, "list of lists"),
        ([[]], "every line needs an 'item'"),
        ([[TOP, 7]], "unknown item '7'"),
    ],
)
def test_bad_outfits_are_a_user_error(awkward, outfits, cause):
    with pytest.raises(UserError, match=cause):
        awkward.load("deepfmp").score(outfits)


@pytest.mark.parametrize(
    "query", [{"items": 7}, {"k": "3"}, {"max_price": "9"}, {"photo": "a.jpg"}, {"slot": 1}]
)
def test_a_bad_query_is_a_user_error(awkward, query):
    with pytest.raises(UserError):
        awkward.load("deepfmp").recommend(**{"items": TOP, **query})
