import tomllib
from collections import Counter
from datetime import datetime, timedelta

import pytest

from fashion_features.refresh.splits import SplitConfig, split_outfits
from storage import UserError
from storage.schemas import from_rows

START = datetime(2025, 1, 1)


def parts(rows, **settings):
    outfits, splits = split_outfits(from_rows("outfits", rows), SplitConfig(**settings))
    return outfits["part"].to_list(), splits.rows()


def dated(hours):
    return [{"time": START + timedelta(hours=hour), "items": ["a", str(hour)]} for hour in hours]


def undated(count):
    return [{"items": ["a", str(number)]} for number in range(count)]


def test_windows_hold_the_newest_tenths_in_whole_days_and_roll():
    for days in (100, 110):
        found, splits = parts(dated(range(6, 24 * days, 12)))
        assert found == ["train"] * (days * 16 // 10) + ["valid"] * (days // 5) + ["test"] * (days // 5)
        assert splits == [
            ("default", "time", START + timedelta(days * 8 // 10), START + timedelta(days * 9 // 10))
        ]


def test_one_date_far_in_the_future_does_not_empty_the_windows():
    assert Counter(parts(dated([*range(0, 24 * 99, 24), 10**6]))[0]) == {"train": 80, "valid": 10, "test": 10}


@pytest.mark.parametrize("hours", [[0, 1, 2], [0, 24, *[48] * 50], [*[0] * 50, 24, 48]])
def test_three_moments_fill_every_part(hours):
    assert set(parts(dated(hours))[0]) == {"train", "valid", "test"}


def test_fixed_dates_are_in_utc_and_begin_their_part():
    config = SplitConfig.parse(
        tomllib.loads("valid_from = 2025-01-02\ntest_from = 2025-01-03T09:00:00+09:00"), ""
    )
    assert parts(dated([23, 24, 47, 48]) + undated(1), **dict(config))[0] == [
        "train",
        "valid",
        "valid",
        "test",
        "train",
    ]


def test_dates_that_cannot_hold_are_refused():
    with pytest.raises(UserError, match="no outfit has one"):
        parts(undated(5), valid_from=START, test_from=START + timedelta(1))
    with pytest.raises(UserError, match="must come before"):
        SplitConfig.parse({"valid_from": START, "test_from": START}, "")
    with pytest.raises(UserError, match="or neither"):
        SplitConfig.parse({"test_from": START}, "")


def test_an_undated_outfit_keeps_its_part_and_shares_it_with_its_duplicates():
    found, splits = parts(undated(2000))
    assert splits == [("default", "outfit", None, None)]
    assert Counter(found) == pytest.approx({"train": 1600, "valid": 200, "test": 200}, abs=45)
    turned = [{"items": row["items"][::-1]} for row in undated(500)[::-1]]
    assert parts(turned)[0] == found[:500][::-1]
    assert parts(undated(2000), seed=1)[0] != found


def test_a_sources_own_splits_stay():
    rows = [{"split": name, "part": "test", "items": ["a", "b"]} for name in ("b", "a")]
    assert parts(rows) == (["test", "test"], [("a", "given", None, None), ("b", "given", None, None)])
    assert parts([]) == ([], [])
