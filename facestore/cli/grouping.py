"""Commands that run the engine on the whole library."""

from __future__ import annotations

from typing import Literal

import click

import facestore
from facestore.cli.output import (
    SCREENFUL,
    json_option,
    note,
    pass_catalog,
    print_grid,
    print_json,
    print_record,
    print_result,
    progress_bar,
)
from facestore.records import Calibration


def read_numbers(context: click.Context, option: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(word) for word in text.replace(",", " ").split()]
    except ValueError as error:
        raise click.BadParameter(f"{text!r} is not a list of numbers") from error


def read_probability(context: click.Context, option: click.Parameter, text: str | None) -> float | str | None:
    try:
        return text if text is None or text == "default" else float(text)
    except ValueError as error:
        raise click.BadParameter(f"{text!r} is neither a number nor `default`") from error


@click.command()
@pass_catalog
@click.option("--quick", is_flag=True, help="Rework only what has changed since the last regroup.")
@click.option("--dry-run", is_flag=True, help="Report what would change, and write nothing.")
@click.option(
    "--min-probability",
    metavar="P",
    callback=read_probability,
    help="How likely two groups must be one person to merge. It is kept for later regroups, until P is `default`.",
)
@click.option("--threads", type=click.IntRange(1), metavar="N", help="Use at most N cores.  [default: all]")
@json_option
def regroup(
    catalog: facestore.Catalog,
    quick: bool,
    dry_run: bool,
    min_probability: float | Literal["default"] | None,
    threads: int | None,
    as_json: bool,
) -> None:
    """Group the faces and store the suggestions.

    It learns from the library what one person looks like, so it needs no option. No decision of yours is changed, and
    other programs can use the catalog while it runs.
    """
    with progress_bar() as progress:
        report = catalog.regroup(quick, min_probability, progress, dry_run, threads)
    print_result(report, as_json)
    if report.changes and not as_json:
        columns = ["face_id", "name", "person_id", "old_person_id", "cluster_id", "old_cluster_id", "path"]
        print_grid(columns, [[row[name] for name in columns] for row in report.changes[:SCREENFUL]])
        if len(report.changes) > SCREENFUL:
            note(f"These are the first {SCREENFUL} of {len(report.changes):,} faces; --json lists them all.")


@click.command()
@pass_catalog
@click.option("--refit", is_flag=True, help="Learn it again now, and store it.")
@click.option("--pin", metavar="SLOPE,INTERCEPT[,SIZE_WEIGHT]", callback=read_numbers, help="Set one that stays.")
@click.option("--unpin", is_flag=True, help="Go back to learning it from the library.")
@json_option
def calibrate(catalog: facestore.Catalog, refit: bool, pin: list[float] | None, unpin: bool, as_json: bool) -> None:
    """Show or pin how cosines are turned into probabilities.

    Two faces are one person with probability sigmoid(slope * cosine + intercept + size weight * log2(smaller crop)).
    """
    if pin is not None and len(pin) not in (2, 3):
        raise click.BadParameter("give two or three numbers, as in 16.2,-4.32", param_hint="--pin")
    with progress_bar() as progress:
        fit = catalog.calibrate(Calibration(*pin) if pin else None, unpin, refit, progress)
    if as_json:
        print_json(fit)
        return
    basis = {name: getattr(fit, name) for name in ("pinned", "trustworthy", "faces", "evidence", "note")}
    print_record(fit.calibration._asdict() | basis)


@click.command()
@pass_catalog
@click.argument("probabilities", metavar="[PROBABILITY]...", nargs=-1, type=float)
@json_option
def tune(catalog: facestore.Catalog, probabilities: tuple[float, ...], as_json: bool) -> None:
    """Tabulate how the library groups at each probability.

    Each row is what a full regroup would give. Nothing is written.
    """
    with progress_bar() as progress:
        rows = catalog.tune(probabilities or None, progress)
    if as_json:
        print_json(rows)
    elif rows:
        table = [(row.probability, row.cosine, row.groups, row.grouped_share, row.largest) for row in rows]
        print_grid(["probability", "cosine", "groups", "grouped_share", "largest"], table, decimals=4)
    else:
        note("The catalog has no face with a vector.")
