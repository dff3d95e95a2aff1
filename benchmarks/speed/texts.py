"""Texts on the CPU: the text stage with MiniLM, against the library that the model was made for."""

from benchmarks.speed.inputs import descriptions
from benchmarks.speed.measure import Row, Setup, in_turn, likeness
from benchmarks.speed.stage import Stage
from fashion_features.embedding.families import BUILT_IN
from storage.files import content_key


def texts(setup: Setup) -> list[Row]:
    from sentence_transformers import SentenceTransformer

    lines = descriptions(setup, setup.count)
    ours = Stage("text", {content_key(line.encode()): line for line in lines}, "cpu", setup.scratch)
    peer = SentenceTransformer(BUILT_IN["minilm"][1], device="cpu")
    theirs = peer.encode(lines)
    rates = in_turn({"peer": lambda: len(peer.encode(lines)), "ours": ours}, setup.rounds)
    note = likeness(ours.vectors(len(theirs)), theirs, ours.stored[0].scales)
    name = "sentence-transformers' `encode`"
    return [Row(f"{len(lines):,} texts", name, rates["ours"], rates["peer"], note=note)]
