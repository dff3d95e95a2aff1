"""`fashion recommend`, `explain`, `export`, `retrain`, `restore-model` and `report`."""

import json
from pathlib import Path
from typing import Annotated, Any

import polars as pl
import typer

from fashion_models import load
from flows.cli import answers
from flows.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, ModelFolder, OtherStore
from flows.config import ExportConfig, load_config
from flows.summaries import describe_export, describe_restoring, describe_retraining
from storage import FeatureStore, UserError
from storage.schemas import Audience, Slot

Items = Annotated[list[str] | None, typer.Option("--item", metavar="ID", help="May be repeated.")]
PhotoFile = Annotated[Path | None, typer.Option(metavar="FILE", help="An item that is not in the catalogue.")]
PhotoSlot = Annotated[Slot | None, typer.Option(help="What the photo shows.")]
User = Annotated[str | None, typer.Option(metavar="ID", help="A customer's id or email, as in the orders.")]
MaxPrice = Annotated[float | None, typer.Option(metavar="P", help="Of each suggested item.")]
LiveFolder = Annotated[
    Path | None,
    typer.Argument(metavar="[DIR]", help="A trained model's folder. Left out, the config decides."),
]
ForWhom = Annotated[Audience, typer.Option(help="Where the items don't tell, as with a photo.")]


def recommend(
    folder: ModelFolder,
    items: Items = None,
    photo: PhotoFile = None,
    photo_slot: PhotoSlot = None,
    user: User = None,
    slot: Annotated[Slot | None, typer.Option(help="Left out: whatever the outfit lacks.")] = None,
    max_price: MaxPrice = None,
    audience: ForWhom = "any",
    k: Annotated[int, typer.Option("-k", min=1, help="At most so many.")] = 10,
    as_json: AsJson = False,
    store: OtherStore = None,
) -> None:
    """Rank what goes with some items or a photo, or complete their outfit, and say why."""
    model = load(folder, store)
    query = {
        "photo": photo,
        "photo_slot": photo_slot,
        "user": user,
        "max_price": max_price,
        "audience": audience,
    }
    if as_json:
        print(json.dumps(model.recommend(items or (), slot, k, **query).to_dicts()))
        return
    found, explanation = model.recommend_and_explain(items or (), slot, k, **query)
    sections = [answers.describe_recommendations(found)]
    if explanation:
        sections.append(answers.describe_explanation(explanation))
    if any(sections):
        print("\n\n".join("\n".join(lines) for lines in [*sections, [answers.STANDING]] if lines))


def explain(
    folder: ModelFolder,
    items: Items = None,
    photo: PhotoFile = None,
    photo_slot: PhotoSlot = None,
    user: User = None,
    max_price: MaxPrice = None,
    audience: ForWhom = "any",
    as_json: AsJson = False,
    store: OtherStore = None,
) -> None:
    """Show which pairs of an outfit fit or clash, its weakest item, and the best replacement for that."""
    explanation = load(folder, store).explain(
        items or (), photo=photo, photo_slot=photo_slot, user=user, max_price=max_price, audience=audience
    )
    if as_json:
        print(json.dumps(vars(explanation), default=pl.DataFrame.to_dicts))
    else:
        print("\n".join([*answers.describe_explanation(explanation), "", answers.STANDING]))


def export(
    folder: LiveFolder = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .csv or .parquet file.")] = None,
    k: Annotated[int | None, typer.Option("-k", help="For each item and slot.  [default: 10]")] = None,
    slots: Annotated[list[str] | None, typer.Option("--slot", help="Left out: all but `other`.")] = None,
    as_json: AsJson = False,
    store: OtherStore = None,
    config: ConfigFile = DEFAULT_CONFIG,
    accept_changes: Annotated[
        bool, typer.Option("--accept-changes", help="Let the config's export shrink by much.")
    ] = False,
) -> None:
    """Write the best k of every slot for every item. Without DIR, renew the config's [export]."""
    given = {key: value for key, value in {"out": out, "k": k, "slots": slots}.items() if value is not None}
    summary: dict[str, Any] | None = None
    if folder and out:
        wanted = ExportConfig.parse({"model": folder, **given}, "export")

        from flows.exports.table import write_export

        summary = write_export(load(folder, store), wanted)
    elif not (folder or store or given):
        from flows.exports.renewing import keep_export_current

        settings = load_config(config)
        FeatureStore(settings.store).snapshot()  # or the lock would make a folder where there is no store
        summary = keep_export_current(settings, accept_changes)
    if summary is None:
        raise UserError("give a model's folder and --out FILE, or leave it all to [export] in the config")
    print(json.dumps(summary) if as_json else "\n".join(describe_export(summary)))


def retrain(folder: LiveFolder = None, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Replace each of the config's live models by a newly trained one, unless that is clearly worse."""
    settings = load_config(config)

    from flows import retraining

    summary = retraining.retrain(settings, [folder] if folder else [])
    print(json.dumps(summary) if as_json else "\n".join(describe_retraining(summary)))


def restore_model(
    folder: LiveFolder = None, config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """Bring back the model that the last training or retraining replaced, and renew the export."""
    has_no_config = folder and config == DEFAULT_CONFIG and not config.exists()
    settings = None if has_no_config else load_config(config)
    live = settings.used_models() if settings else []
    places = {model.resolve() for model in live}
    if folder is None and len(places) != 1:
        raise UserError(f"{config} has {len(places)} live models. Name the folder of the one to restore.")
    folder = folder or live[0]

    from flows import retraining

    summary = retraining.restore_model(folder, settings if folder.resolve() in places else None)
    exported = describe_export(summary["export"]) or [
        "No export was renewed, since no config at hand has one for it."
    ]
    print(json.dumps(summary) if as_json else "\n".join([describe_restoring(summary), *exported]))


def report(
    folder: ModelFolder,
    out: Annotated[Path, typer.Option(metavar="FILE.html")] = Path("report.html"),
    compare: Annotated[Path | None, typer.Option(metavar="DIR", help="A second model, of any kind.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Picks the examples.")] = 0,
    store: OtherStore = None,
) -> None:
    """Write a page with a model's figures and pictured answers, and print its path."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{out} must end in .html")

    from flows.report.page import write_report

    first = load(folder, store)
    models = {folder: first} | ({compare: load(compare, first.catalogue.snapshot.root)} if compare else {})
    write_report(models, out, seed)
    print(out.resolve())
