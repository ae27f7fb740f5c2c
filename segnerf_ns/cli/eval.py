"""`segnerf eval`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import tyro
from rich.console import Console
from rich.table import Table

from segnerf_ns.data.dataset import Dataset
from segnerf_ns.evaluation.lineup import Lineup
from segnerf_ns.evaluation.protocol import Protocol
from segnerf_ns.evaluation.report import METRICS, PAGE, TITLES, check_destination, gather, write_report

HEADLINES = ("miou_3d", "miou_2d", "fscore", "psnr", "ap50", "ap50_components")


def main(
    data: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="DATA")],
    out: Path,
    lineup: tyro.conf.OmitArgPrefixes[Lineup] = Lineup(),  # noqa: B008
    protocol: tyro.conf.OmitArgPrefixes[Protocol] = Protocol(),  # noqa: B008
) -> None:
    """Score models, baselines or any method's files on unseen objects, and write a report.

    Args:
        data: A data set made by `segnerf prepare` or `segnerf synth`.
        out: The folder for metrics.json and index.html.
    """
    dataset = Dataset.open(data)
    check_destination(out)
    methods = lineup.assemble(dataset, protocol.names(dataset))
    metrics = gather(dataset, protocol, methods, protocol.run(methods, dataset))
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(_headlines(metrics))
    write_report(out, metrics, dataset, protocol, methods)
    console.print(f"Wrote {out / METRICS} and {out / PAGE}", soft_wrap=True)


def _headlines(metrics: Mapping[str, Any]) -> Table:
    table = Table("Method", box=None)
    for title in ("Sources", *(TITLES[key] for key in HEADLINES)):
        table.add_column(title, justify="right")
    for name, method in metrics["methods"].items():
        for count, row in method["views"].items():
            scores = ("-" if row[key] is None else f"{row[key]:.1f}" for key in HEADLINES)
            table.add_row(name, count if int(count) else "-", *scores)
    return table
