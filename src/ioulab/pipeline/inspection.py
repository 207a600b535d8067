"""The part of the results that the counts alone cannot give."""

from collections.abc import Mapping

from ioulab.conventions.summary import merge_warnings
from ioulab.document import Document
from ioulab.report.class_table import unknown_columns
from ioulab.report.findings import Findings
from ioulab.tasks.counted import Counted


def inspected(document: Document, counted: Mapping[str, Counted]) -> Document:
    """Complete a document with each inspector's details, and with warnings about the report."""
    inspectors = {model: found.inspector for model, found in counted.items() if found.inspector}
    for model, inspector in inspectors.items():
        document["models"][model]["details"] |= inspector.details()
    document["warnings"] += merge_warnings({m: found.warnings() for m, found in inspectors.items()})
    document["warnings"] += unknown_columns(Findings(document))
    return document
