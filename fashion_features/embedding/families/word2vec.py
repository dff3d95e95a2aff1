"""The mean word vector, from a file that the user names or a model trained once on the catalogue."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fashion_features.embedding.encoder import Advance, Encoded
from fashion_features.text.words import cut_words

WIDTH = 300
WORDS_TO_SEE = 1_000_000  # a small catalogue is read more often
LARGE_CORPUS = 100_000  # words; from here on, one that occurs only once is left out


def train_word2vec(texts: Sequence[str], dictionary: str, path: Path) -> None:
    """Write vectors in word2vec's binary format. The same texts always give the same file."""
    from gensim.models import KeyedVectors, Word2Vec

    sentences = [cut_words(text.lower(), dictionary) for text in texts]
    vectors = KeyedVectors(WIDTH)
    if words := sum(map(len, sentences)):
        vectors = Word2Vec(
            sentences,
            vector_size=WIDTH,
            sg=1,
            min_count=1 if words < LARGE_CORPUS else 2,
            epochs=int(np.clip(WORDS_TO_SEE // words, 3, 50)),
            workers=1,  # more would not repeat exactly
            seed=0,
        ).wv
    vectors.save_word2vec_format(str(path), binary=True)


class MeanWordVector:
    def __init__(self, file: Path | None, dictionary: str) -> None:
        """Without a `file` no word is known, as in a store that has yet to see a text."""
        from gensim.models import KeyedVectors

        self._known = KeyedVectors(WIDTH)
        if file:
            self._known = KeyedVectors.load_word2vec_format(str(file), binary=".bin" in file.suffixes)
        self._dictionary = dictionary
        self.scales: tuple[int, ...] = (self._known.vector_size,)

    def encode(self, keys: Sequence[str], values: Sequence[str], advance: Advance) -> Encoded:
        """A word counts as written, else in lower case, else not at all. No known word gives zeros."""
        index = self._known.key_to_index
        vectors = np.zeros((len(values), *self.scales), np.float32)
        for row, text in enumerate(values):
            found = (index.get(word, index.get(word.lower())) for word in cut_words(text, self._dictionary))
            if words := [word for word in found if word is not None]:
                vectors[row] = self._known.vectors[words].mean(0)
        advance(len(values))
        return Encoded(vectors)
