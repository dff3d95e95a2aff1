"""Amounts as people write them: `19,99`, `1.299,00 €`, `¥12,420`, `75.00 USD`."""

import polars as pl

from fashion_features.sources.tabular.ambiguity import AmbiguousValue

_CURRENCY = r"(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3}|(?i:kr|fr|rs|zł|kč|ft|lei|euros?|usd|eur|gbp|jpy|yen)\.?|円|元|원)"
_TAX = r"(?:\(?税[込抜別]み?\)?)?"
# A Japanese keyboard's yen sign is the backslash.
_AMOUNT = (
    rf"^{_TAX}(?<sign>-?)(?:{_CURRENCY}|\\)?(?<inner>-?)(?<digits>[\d.,]*\d(?:[eE][-+]?\d+)?)(?:[.,]-*)?"
    rf"{_CURRENCY}{{0,2}}{_TAX}$"
)
_TWO_NUMBERS = r"\d\s+(?:\d\d?|\d{4,})(?:\D|$)"  # a space within a number stands before three digits
_EITHER = r"^[1-9]\d{0,2}[.,]\d{3}$"
_WITH_POINT = r"^(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d+)?(?:[eE][-+]?\d+)?$"
_WITH_COMMA = r"^(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?(?:[eE][-+]?\d+)?$"
# Currencies with fewer than three decimals, in which 1,299 and 1.299 can only be thousands.
_NO_THIRD_DECIMAL = r"[$€£¥₩₹円元원\\]|USD|EUR|GBP|JPY|KRW|CHF|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|BRL|IDR"


def parse_numbers(texts: pl.Series, decimal: str | None) -> pl.Series:
    """Null for what is no amount. `decimal` decides only values like 1,299; left out, the others decide."""
    raw, digits = pl.col("raw"), pl.col("digits")
    tidy = raw.str.normalize("NFKC").str.replace("−", "-").str.replace(_TWO_NUMBERS, "?")
    tidy = tidy.str.replace_all(r"[\s'’]|^\+", "")
    values = (
        texts.unique(maintain_order=True)
        .to_frame("raw")
        .with_columns(parts=tidy.str.extract_groups(_AMOUNT))
        .unnest("parts")
        .with_columns(
            point=digits.str.contains(_WITH_POINT),
            comma=digits.str.contains(_WITH_COMMA),
            either=digits.str.contains(_EITHER),
            thousands=raw.str.normalize("NFKC").str.contains(_NO_THIRD_DECIMAL),
        )
    )
    doubtful = values.filter("either", ~pl.col("thousands"))
    if not decimal and not doubtful.is_empty():
        telling = values.filter(pl.col("point") != pl.col("comma"))["point"].unique()
        if len(telling) != 1:
            raise AmbiguousValue(
                doubtful["raw"][0], "could have three decimals or be thousands", 'decimal = "." or ","'
            )
        decimal = "." if telling[0] else ","
    as_point = digits.str.replace_all(",", "", literal=True)
    as_comma = digits.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    number = (
        pl.when("either", "thousands")
        .then(digits.str.replace("[.,]", ""))
        .when("either")
        .then(as_comma if decimal == "," else as_point)
        .when("point")
        .then(as_point)
        .when("comma")
        .then(as_comma)
    )
    signed = pl.concat_str("sign", "inner", number).cast(pl.Float64, strict=False)
    return texts.replace_strict(values["raw"], values.select(signed).to_series(), return_dtype=pl.Float64)
