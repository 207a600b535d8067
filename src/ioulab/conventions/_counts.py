"""One batch's tables, from which each tally that a convention needs is made once."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ioulab.array_types import Flags, Indices
from ioulab.config.conventions import Convention
from ioulab.conventions._objects import Objects, instance_sizes, instance_weighted_tally
from ioulab.conventions._overview import Overview, labelled_samples
from ioulab.conventions._pixels import NotApplicable, Pixels, Policy, Tally
from ioulab.conventions._proposals import matched_tally
from ioulab.conventions.sequences import GroupContext
from ioulab.counting.cells import Cells, add_up
from ioulab.counting.runs import NO_PREDICTION, STRAY, VOID
from ioulab.labels.space import LabelSpace
from ioulab.limits import MAX_PROPOSALS
from ioulab.measures import BY_SUPPORT
from ioulab.measures.cases import Cases, CaseScore, Tables
from ioulab.measures.proposals import COLUMNS_BY_SUPPORT, Proposals

# A tally takes ten times the memory of its rows while it is made, so few are taken at once.
_BLOCK_ROWS = 2**15


class Counts:
    """One batch's counts.

    Whether a rule applies is decided from the whole dataset's overview, so that all batches agree.
    """

    def __init__(
        self,
        space: LabelSpace,
        tables: Tables,
        overview: Overview,
        context: GroupContext,
        forfeits: bool,
    ) -> None:
        """With `forfeits`, a sample without a prediction gets the worst one."""
        self.space, self.tables, self.samples = space, tables, len(tables["pairs"])
        self.context, self._overview = context, overview
        self.pooled = Pixels.of(overview.pooled, space)
        self._forfeits = forfeits and bool((overview.pooled["prediction"] == NO_PREDICTION).any())
        is_void, is_miss = self.pooled.truth == VOID, self.pooled.prediction < 0
        self._has_void, self._has_strays = is_void.any(), (self.pooled.truth == STRAY).any()
        self._has_misses = {"drop": (is_miss & ~is_void).any(), "background": is_miss.any()}
        self._tallies: dict[Policy, Tally] = {}
        self._objects: dict[Policy, Objects] = {}
        self._prepared: dict[Hashable, Any] = {}

    def cases(self, score: CaseScore) -> Cases:
        if score.prepare not in self._prepared:
            self._prepared[score.prepare] = score.prepare(self.tables)
        return score.cases(self._prepared[score.prepare])

    def find(self, labels: Sequence[int | str]) -> tuple[int, ...]:
        found = {label: self.space.index.find(label) for label in labels}
        if unknown := [label for label, c in found.items() if c is None]:
            raise NotApplicable(f"names '{unknown[0]}', which is not a class of this dataset")
        return tuple(sorted({c for c in found.values() if c is not None}))

    def policy(self, rule: Convention) -> Policy:
        """The axes of a convention that decide its tally.

        An axis about pixels that the data lacks, such as void, is reset to its default, so that
        more conventions share a tally.
        """
        ignore = self.find(rule.ignore)
        policy = Policy(
            rule.support,
            rule.labels,
            "all"
            if rule.samples == "labelled" and self._overview.is_all_labelled
            else rule.samples,
            rule.void_truth if self._has_void or ignore else "drop",
            rule.stray_truth if self._has_strays else "keep",
            rule.stray_prediction if self._has_misses[rule.void_truth] else "miss",
            ignore,
            rule.tracks == "matched",
        )
        if policy.stray_truth == "error":
            raise NotApplicable("has no rule for undeclared values in the truth")
        if policy.stray_prediction == "error":
            raise NotApplicable(
                "has no rule for a void or undeclared prediction on a labelled pixel"
            )
        return policy

    def tally(self, policy: Policy) -> Tally:
        if policy not in self._tallies:
            tally = self._make_tally(policy)
            is_derived = policy.samples != "all"
            if self._forfeits and not is_derived:
                tally = tally.forfeited(self._forfeited_pixels)
            self._tallies[policy] = tally
        return self._tallies[policy]

    def objects(self, policy: Policy) -> Objects:
        if (
            policy.support != "mask"
            or policy.samples not in ("all", "labelled")
            or policy.is_matched
        ):
            raise NotApplicable("can score single objects only on whole masks of all samples")
        if policy not in self._objects:
            self._objects[policy] = Objects.of(self.tables, self.space, policy)
        return self._objects[policy]

    def labels_seen(self, policy: Policy) -> Indices:
        """The labels that any sample of any batch may have a cell for."""
        measure = BY_SUPPORT.get(policy.support)
        may_be_unseen = self._forfeits or policy.is_matched or (measure and measure.makes_up_labels)
        if policy.labels != "classes" or self.space.overlaps or may_be_unseen:
            return np.arange(self.tally(policy).cells.labels)
        both = (self.pooled, self.pooled.under(policy))
        seen = np.concatenate(
            [side for pixels in both for side in (pixels.truth, pixels.prediction)]
        )
        return np.unique(seen[seen >= 0])

    def _included(self, samples: str) -> Flags:
        if samples == "labelled":
            return labelled_samples(self.tables["pairs"], self.space)
        if samples in ("inner", "early", "late") and not self.context.has_inner:
            raise NotApplicable("drops each group's first and last sample, and no other is left")
        return self.context.kept_by(samples)

    @cached_property
    def _forfeited_pixels(self) -> Indices:
        """The labelled pixels of each sample without a prediction, and 0 for the others."""
        pairs = self.tables["pairs"]
        is_labelled = self.space.truth.classes(pairs["truth"]) != VOID
        is_predicted = pairs["prediction"] != NO_PREDICTION
        labelled, predicted = (
            add_up(pairs.sample_of_row, pairs["count"] * chosen, self.samples)
            for chosen in (is_labelled, is_predicted)
        )
        return np.where(predicted, 0, labelled)

    def _blocks(self) -> Iterator[Pixels]:
        return (Pixels.of(block, self.space) for block in self.tables["pairs"].blocks(_BLOCK_ROWS))

    def _make_tally(self, policy: Policy) -> Tally:
        if policy.samples != "all":
            whole = self.tally(policy._replace(samples="all"))
            return whole.only(self._included(policy.samples))
        if policy.is_matched:
            return self._matched_tally(policy)
        if policy.support == "mask":
            new_classes = self.pooled.under(policy).new_classes
            blocks = (b.under(policy, new_classes, forfeits=self._forfeits) for b in self._blocks())
            return Tally.joined([block.tally(policy.labels) for block in blocks])
        if policy.support == "instance-weighted":
            instance_sizes(self.space)  # refuses classes other than Cityscapes' first
            if not self._overview.has_instance_ids:
                raise NotApplicable(
                    "needs Cityscapes' instance ids (class × 1000 + n), from --instances"
                )
            new_classes = self.pooled.under(policy).new_classes
            return instance_weighted_tally(self.tables, self.space, policy, new_classes)
        return self._stored_tally(policy)

    def _matched_tally(self, policy: Policy) -> Tally:
        if Proposals.name not in self.tables:
            raise NotApplicable(f"needs counts that only {Proposals.option} makes")
        support = policy.support
        if support not in COLUMNS_BY_SUPPORT or policy != Policy(support, is_matched=True):
            raise NotApplicable("matches only masks and contours, under the default pixel rules")
        if not self.context.proposals:
            raise NotApplicable(
                f"allows ids up to {MAX_PROPOSALS}, and the masks hold greater ones"
            )
        return matched_tally(
            self.tables[Proposals.name], self.context, support, len(self.space.names)
        )

    def _stored_tally(self, policy: Policy) -> Tally:
        """The tally from a measure's table, which was counted under fixed pixel rules."""
        measure = BY_SUPPORT[policy.support]
        name = measure.name
        if self.space.overlaps:
            raise NotApplicable("needs each pixel to have one class")
        if name not in self.tables:
            raise NotApplicable(f"needs counts that only {measure.option} makes")
        void_truth = measure.void_truth if self._has_void else "drop"
        if policy != Policy(policy.support, void_truth=void_truth):
            raise NotApplicable(f"has {name} counts only for classes under the default pixel rules")
        table, plain = self.tables[name], self.tally(Policy())
        sample, label = table.sample_of_row, table["label"].astype(np.int64)
        if corrections := [table[column] for column in measure.correction_columns]:
            # A class predicted only on void may have a row of zeros, but it has no cell.
            kept = np.any(corrections, axis=0)
            more = plain.aligned(sample[kept], label[kept], *(c[kept] for c in corrections))
            return Tally(plain.cells, (*plain.columns, *more), plain.included)
        cells, cell = Cells.of(sample, label, len(self.space.names))
        columns = (table[column] for column in measure.overlap_columns)
        return Tally(cells, tuple(add_up(cell, c, len(cells)) for c in columns), plain.included)
