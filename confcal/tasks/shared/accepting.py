"""Near misses that the user counts as right, such as a relative key or a doubled tempo."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from confcal.confidence.discrimination import discrimination
from confcal.core.arrays import Bools, Ints
from confcal.core.calls import OUTCOME, WRONG, outcome_codes
from confcal.core.errors import InputError, listed, quoted
from confcal.core.estimates import Estimate, accuracy, share, total
from confcal.core.memory import recall
from confcal.core.text import Finding, percent
from confcal.tasks.shared.tables import relation_codes

Accept: TypeAlias = str | Sequence[str] | None


class Near(NamedTuple):
    """A kind of near miss: what a sentence calls it, and its values of `relation`."""

    phrase: str
    relations: tuple[str, ...]


class NearMisses(NamedTuple):
    """A task's relations, the exact answer's first, and the kinds that `accept` may name."""

    relations: Sequence[str]
    kinds: Mapping[str, Near]
    # What follows the last of the phrases in a sentence.
    ending: str = ""

    def chosen(self, accept: Accept) -> list[str]:
        """The kinds that are named, each once and in one order."""
        names = [accept] if isinstance(accept, str) else [*(accept or ())]
        for name in names:
            if name not in self.kinds:
                raise InputError(f"--accept takes {listed(self.kinds)}, not {quoted(name)}")
        return [kind for kind in self.kinds if kind in names]

    def remembered(self, calls: pd.DataFrame) -> list[str]:
        """The kinds that these calls were scored with."""
        return [kind for kind in (recall(calls, "accept") or "").split("+") if kind in self.kinds]

    def right(self, codes: Ints, kinds: Sequence[str]) -> Bools:
        """Whether each relation is the exact answer, or of one of these kinds."""
        found = codes == 0
        for kind in kinds:
            for relation in self.kinds[kind].relations:
                found |= codes == self.relations.index(relation)
        return found

    def accuracies(self, calls: pd.DataFrame) -> dict[str, Estimate]:
        """The accuracy, and the strict one where the calls accept near misses."""
        found = {"accuracy": accuracy(calls)}
        if self.remembered(calls):
            codes = relation_codes(calls, self.relations)
            found["accuracy_strict"] = share(calls, codes == 0, codes >= 0)
        return found

    def marked(self, table: pd.DataFrame, calls: pd.DataFrame) -> pd.DataFrame:
        """A table of relations, with a column `accepted` where the calls accept near misses."""
        if not (kinds := self.remembered(calls)):
            return table
        return table.assign(accepted=self.right(relation_codes(table, self.relations), kinds))

    def phrase(self, kinds: Sequence[str]) -> str:
        """These kinds as a sentence names them."""
        *others, last = (self.kinds[kind].phrase for kind in kinds)
        return (f"{', '.join(others)} or {last}" if others else last) + self.ending

    def strictly(self, metrics: Mapping[str, Any], calls: pd.DataFrame) -> str:
        """What the accuracy forgives and what it would be otherwise; empty if nothing is."""
        if not (kinds := self.remembered(calls)):
            return ""
        strict = percent(metrics["accuracy_strict"].value)
        return f"That accepts {self.phrase(kinds)}; strictly, {strict} are right."

    def pointers(self, calls: pd.DataFrame, sample: pd.DataFrame) -> tuple[Finding, ...]:
        """A note where most wrong answers are near misses, and those turn the ranking round.

        The ranking is that of `sample`, since a scan keeps no confidences in its calls.
        """
        codes = relation_codes(calls, self.relations)
        wrong = outcome_codes(calls) == WRONG
        sizes = {kind: total(calls, wrong & self.right(codes, [kind])) for kind in self.kinds}
        errors = total(calls, wrong)
        if 2 * sum(sizes.values()) <= errors:
            return ()
        # A kind that hardly occurs is not worth accepting.
        common = [kind for kind, n in sizes.items() if n >= 0.05 * errors]
        outcomes, near_enough = outcome_codes(sample), relation_codes(sample, self.relations)
        forgiven = np.where((outcomes == WRONG) & self.right(near_enough, common), 0, outcomes)
        lenient = sample.assign(outcome=pd.Categorical.from_codes(forgiven, dtype=OUTCOME))
        now, then = (discrimination(each).iloc[0] for each in (sample, lenient))
        # Either way round, since which end of the scale is surer is not known here.
        if not (now.auroc < 0.5 < then.ci_low or then.ci_high < 0.5 < now.auroc):
            return ()
        near = percent(sum(sizes[kind] for kind in common) / errors)
        flags = " ".join(f"--accept {kind}" for kind in [*self.remembered(calls), *common])
        detail = (
            f"Of the wrong answers, {near} are {self.phrase(common)}, and counting those as right "
            f"turns the ranking round. If your product does not mind them, use {flags}."
        )
        headline = "Near misses decide which way the confidence ranks."
        return (Finding("note", "near misses", headline, detail),)


def memory(kinds: Sequence[str]) -> dict[str, str]:
    """What calls remember of `accept`; also when it is nothing, so that a mixture is noticed."""
    return {"accept": "+".join(kinds) or "none"}
