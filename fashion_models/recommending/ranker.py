"""What recommending needs of a trained model."""

from functools import cached_property

from fashion_models.catalogue import Catalogue
from fashion_models.model import Model
from fashion_models.queries import Scorer


class Ranker:
    """A model, with the catalogue whose items it ranks."""

    def __init__(self, model: Model, catalogue: Catalogue, name: str, split: str) -> None:
        self.model = model.eval()
        self.catalogue = catalogue
        self.name = name  # what a message calls the model
        self.split = split  # the one that it was trained on

    @cached_property
    def scorer(self) -> Scorer:
        return self.model.scorer(self.catalogue)
