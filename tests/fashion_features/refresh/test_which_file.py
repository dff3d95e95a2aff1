"""Which of several exported files counts."""

import pytest

from storage import UserError
from tests.fashion_features.refresh.till import order, orders

pytestmark = pytest.mark.slow

PAID, CANCELLED = (
    order(1, 5, "P0") + order(2, 5, "P1"),
    order(1, 5, "P0", status="cancelled") + order(2, 5, "P1"),
)
OLDER_AND_NEWER = [
    pytest.param("_2025-01-09.csv", 0, "_2025-01-10.csv", 30, id="dates beat times"),
    pytest.param("_9.csv", 0, "_10.csv", 0, id="numbers"),
    pytest.param(".csv", 0, " (1).csv", 0, id="second download"),
    pytest.param("_31-01-2025.csv", 30, "_01-02-2025.csv", 0, id="day first"),
    pytest.param("_old.csv", 30, "_new.csv", 0, id="times"),
]


@pytest.fixture
def empty(till):
    (till.folder / "products.csv").unlink()
    till.write_orders(PAID)
    return till


def offer(till):
    return dict(till.table("items").filter("available").select("item_id", "price").rows())


def repriced(products):
    return [item | {"price": 7} for item in products]


@pytest.mark.parametrize(("older", "older_age", "newer", "newer_age"), OLDER_AND_NEWER)
def test_the_newer_file_wins(till, older, older_age, newer, newer_age):
    (till.folder / "products.csv").unlink()
    till.write_products(repriced(till.products[1:]), f"products{newer}", newer_age)
    till.write_products(till.products, f"products{older}", older_age)
    till.write_orders(CANCELLED, f"orders{newer}", newer_age)
    till.write_orders(PAID, f"orders{older}", older_age)
    assert till.extract()["left_out"] == [f"products{older}"]
    assert offer(till) == {f"P{number}": 7 for number in range(1, 30)}
    assert till.baskets() == {"2": "P1"}


def test_parts_are_joined_and_yesterdays_part_is_not(empty):
    for part, rows in enumerate((empty.products[:14], empty.products[14:28], empty.products[28:]), 1):
        empty.write_products(rows, f"products_{part}.csv", hours_ago=24)
    assert empty.extract()["items"] == 30
    for part, rows in enumerate((empty.products[:14], empty.products[14:28]), 1):
        empty.write_products(repriced(rows), f"products_{part} (1).csv")
    empty.extract()
    assert offer(empty) == {f"P{number}": 7 for number in range(28)}


def test_an_order_may_be_cut_between_two_parts(till):
    rows = order(1, 5, "P0") + order(2, 5, "P1", "P2")
    till.write_orders(rows[:2], "orders_1.csv")
    till.write_orders(rows[2:], "orders_2.csv")
    till.extract()
    assert till.baskets() == {"1": "P0", "2": "P1 P2"}


def test_a_part_of_another_day_stops_the_run(empty):
    empty.write_products(empty.products[:28], "products_1.csv")
    empty.write_products(empty.products[28:], "products_2.csv", hours_ago=24)
    with pytest.raises(UserError, match=r"products_\d.csv was written long .* products_\d.csv"):
        empty.extract()


@pytest.mark.parametrize(("first", "second", "age"), [("_a", "_b", 0), ("_9", "_10", 30)])
@pytest.mark.parametrize("kind", ["products", "orders"])
def test_where_the_newer_cannot_be_told_both_are_named(till, kind, first, second, age):
    till.write_orders(PAID, "orders_0.csv", hours_ago=50)
    write, rows = {
        "products": (till.write_products, (till.products, repriced(till.products))),
        "orders": (till.write_orders, (PAID, CANCELLED)),
    }[kind]
    (till.folder / {"products": "products.csv", "orders": "orders_0.csv"}[kind]).unlink()
    write(rows[0], f"{kind}{first}.csv")
    write(rows[1], f"{kind}{second}.csv", age)
    with pytest.raises(UserError, match="disagree") as refusal:
        till.extract()
    assert all(f"{kind}{name}.csv" in str(refusal.value) for name in (first, second))


def test_an_older_product_export_goes_live_only_when_accepted(till):
    till.night(PAID)
    till.write_products(repriced(till.products), hours_ago=30)
    with pytest.raises(UserError, match="does not look newer"):
        till.extract()
    assert offer(till)["P0"] == 20
    till.extract(accept_changes=True)
    assert offer(till)["P0"] == 7


def test_a_browser_may_count_its_downloads_from_the_start_again(empty):
    empty.write_products(name="products (3).csv", hours_ago=24)
    empty.extract()
    (empty.folder / "products (3).csv").unlink()
    empty.write_products(repriced(empty.products))
    empty.extract()
    assert offer(empty)["P0"] == 7


def test_an_older_order_export_adds_its_orders_and_undoes_nothing(till):
    till.night(CANCELLED)
    till.write_orders(PAID + order(0, 1, "P5"), hours_ago=30)
    till.extract()
    assert till.baskets() == {"0": "P5", "2": "P1"}


@pytest.mark.parametrize("first", [PAID, PAID[:1]], ids=["read before", "never read"])
def test_an_old_order_export_that_is_written_anew_is_refused(till, first):
    till.night(first)
    till.night(CANCELLED + order(3, 6, "P2"))
    with pytest.raises(UserError, match="is an old export"):
        till.night(PAID)
    assert set(till.baskets()) == {"2", "3"}


def test_an_order_export_that_is_cut_short_is_refused(till):
    rows = [line for day in range(1, 7) for line in orders(range(5 * day, 5 * day + 5), day)]
    till.night(rows)
    with pytest.raises(UserError, match="lacks the last 40 of its 60 lines"):
        till.night(rows[:20])


def test_a_config_that_names_one_days_file_is_told_of_the_next(empty):
    config = empty.folder / "fashion.toml"
    config.write_text(config.read_text().replace("products*.csv", "products_2025-01-01.csv"))
    empty.write_products(name="products_2025-01-01.csv")
    empty.extract()
    empty.write_products(name="products_2025-01-02.csv")
    with pytest.raises(UserError, match=r"products_2025-01-02.csv is newer than products_2025-01-01.csv"):
        empty.extract()
