"""Slots and audiences from a shop's own words. The built-in ones are in words.toml."""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.resources import files

import polars as pl

from fashion_features.sources.tabular.headers import plain

SEPARATORS = r"\s*[>,;|]\s*"  # of the steps in a category's path, and of a list's entries
COMMON_COLOURS = (
    "black|white|gr[ae]y|navy|blue|red|green|yellow|pink|purple|orange|brown|beige|cream|ivory|khaki|olive"
    "|tan|camel|burgundy|charcoal|silver|gold|natural"
    "|ブラック|ホワイト|グレー|ネイビー|ブルー|レッド|グリーン|ベージュ|ブラウン|ピンク"
)
_SEVERAL = r"(?:[&/,・]|\band\b)[^>]*$"  # the last step names several things: "Tops & Dresses"
_STEP = r"[»›→\\]|::| [-–—] "  # what else stands for ">"
_TRANSLATED = (  # the root of Shopify's and Google's standard categories, and the steps below it
    r"(?i)^(?:vêtements|bekleidung|ropa|prendas de vestir|abbigliamento|kleding|vestuário)"
    r" \S+ acc?es[^>]*>"
    r"(?:[^>]*(?:[ée]tuis|estuches|custodie|koffers|estojos) ?>)?(.+)"  # past "Handbags, wallets and cases"
)
_AFTER_NOUN = r"(?i)\s(?:in|with|for|w/)\s.*"  # "Dress with belt" is a dress
_LETTERS = {"f": "women", "w": "women", "m": "men", "u": "any", "any": "any"}
_TABLES = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))


def find_slots(
    categories: Sequence[pl.Series], title: pl.Series, tags: pl.Series, own: Mapping[str, str]
) -> pl.Series:
    """The config's `own` names win, then a sure word in a category or the title, then a hint, then a tag.

    Null where no word tells.
    """
    nouns = title.str.replace(_AFTER_NOUN, "")
    paths = [as_paths(column) for column in categories]
    steps: list[tuple[pl.Series, Callable[[pl.Series], pl.Series]]] = [
        *((column, lambda values: _listed(values, own)) for column in (*categories, *paths, tags) if own),
        *((column, sure_slots) for column in (*paths, nouns, title)),
        *((column, _likely_slots) for column in (nouns, *paths)),
        (tags, sure_slots),
        (tags, _likely_slots),
    ]
    return _first_found(steps, len(title))


def find_audiences(columns: Sequence[pl.Series], title: pl.Series, own: Mapping[str, str]) -> pl.Series:
    """The first column that names an audience decides. A title counts only with "men's" and the like.

    Null where no word tells.
    """
    owner = title.str.extract(
        r"(?i)(\b(?:wom[ae]n|men|kid|children)['’]?s\b|\bfor (?:wo)?men\b|メンズ|レディース|キッズ)"
    )
    steps: list[tuple[pl.Series, Callable[[pl.Series], pl.Series]]] = [
        *(
            (column, lambda values: _listed(values, own))
            for column in (*columns, *map(as_paths, columns))
            if own
        ),
        *((column, _audiences) for column in (*columns, title.str.extract("(ウィメンズ)"), owner)),
    ]
    return _first_found(steps, len(title))


def as_paths(categories: pl.Series) -> pl.Series:
    """With ">" between the steps, and without the paths of a list that only lead to another of them.

    A slash is a step in a column that is full of them. Elsewhere it means "or", as in "Leggings/Tights".
    """
    names = categories.drop_nulls().unique()
    paths = names if names.str.contains(">").any() else names.str.replace_all(_STEP, ">")
    if not paths.str.contains(">").any() and 3 * paths.str.contains("/").sum() > len(paths):
        paths = paths.str.replace_all("/", ">")

    def finest(value: str) -> str:
        listed = [re.sub(r" ?> ?", ">", path.strip()) for path in value.split(",")]
        beginnings = {path[: step.start()] for path in listed for step in re.finditer(">", path)}
        return ", ".join(path for path in listed if path not in beginnings)

    return categories.replace(names, pl.Series([finest(path) for path in paths], dtype=pl.String))


def sure_slots(values: pl.Series) -> pl.Series:
    """The last word decides: it is a phrase's noun ("shirt dress"), and a path's finest step."""
    values = values.str.replace(r"(?i)^home\s*>", "")  # a breadcrumb's start, not homeware
    last_step = _meanings(values.str.replace(r"^.*>", ""), "slots")
    is_mixed = values.str.contains(_SEVERAL) & (last_step.list.n_unique() > 1)
    by_word = pl.when(~is_mixed).then(_meanings(values, "slots").list.last())
    by_number = values.replace_strict(_words("google"), default=None, return_dtype=pl.String)
    # "Underwear & Socks > Socks" is left to its last step.
    banned = _meanings(values.str.replace_all(r"[^>]*&[^>]*>", ""), "never_worn").list.last()
    standard = _meanings(values.str.extract(_TRANSLATED), "standard").list.first()
    return pl.select(pl.coalesce(by_number, standard, banned, by_word)).to_series()


def _likely_slots(values: pl.Series) -> pl.Series:
    return _meanings(values, "slots").list.first().fill_null(_meanings(values, "hints").list.last())


def _audiences(values: pl.Series) -> pl.Series:
    named = pl.lit(_meanings(values, "audiences"))
    by_word = (
        pl.when(named.list.contains("children"))
        .then(pl.lit("children"))
        .when(named.list.n_unique() > 1)
        .then(pl.lit("any"))
        .otherwise(named.list.first())
    )
    by_letter = (
        values.str.to_lowercase()
        .str.extract("^([^,]*)")
        .replace_strict(_LETTERS, default=None, return_dtype=pl.String)
    )
    return pl.select(by_word.fill_null(by_letter)).to_series()


def _listed(values: pl.Series, own: Mapping[str, str]) -> pl.Series:
    """What the config says of the whole value, else of its last step or entry that the config names."""
    meanings = {plain(name): meaning for name, meaning in own.items()}

    def look_up(value: str) -> str | None:
        names = [value, *reversed(value.split(", ")), *reversed(re.split(SEPARATORS, value))]
        return next(filter(None, (meanings.get(plain(name)) for name in names)), None)

    return pl.Series([look_up(value) for value in values], dtype=pl.String)


def _first_found(
    steps: Sequence[tuple[pl.Series, Callable[[pl.Series], pl.Series]]], length: int
) -> pl.Series:
    """Each step sees only the distinct values of the rows still open, so a large catalogue costs little."""
    found = pl.Series(dtype=pl.String).clear(length)
    for column, interpret in steps:
        values = column.filter(found.is_null()).drop_nulls().unique()
        if len(values):
            meanings = column.replace_strict(values, interpret(values), default=None, return_dtype=pl.String)
            found = found.fill_null(meanings)
    return found


def _meanings(values: pl.Series, table: str) -> pl.Series:
    """For each value, what its words of that table mean, in their order. The longest phrase wins."""
    spaced = (
        values.str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_all(r"['’]", "")
        .str.replace_all(r"[-_\s]+", " ")
        .str.replace_all(r"[a-zà-ÿ]+", "<${0}>")
    )
    marked = _marked(table)
    found = spaced.str.extract_many(list(marked), leftmost=True)
    return found.list.eval(pl.element().replace_strict(marked, return_dtype=pl.String).drop_nulls())


@cache
def _marked(table: str) -> dict[str, str | None]:
    """Longest first, and with each word's ends marked."""
    words = {**dict.fromkeys(_words("ignored")), **_words(table)}
    marked = {re.sub(r"[a-zà-ÿ]+", r"<\g<0>>", word): meaning for word, meaning in words.items()}
    return {word: marked[word] for word in sorted(marked, key=len, reverse=True)}


@cache
def _words(table: str) -> dict[str, str]:
    listed = {word.strip(): meaning for meaning, words in _TABLES[table].items() for word in words.split(",")}
    plurals = {
        word + ("es" if word.endswith(("s", "ch", "sh")) else "s"): meaning
        for word, meaning in listed.items()
        if word.isascii() and not word.isdigit()
    }
    return plurals | listed
