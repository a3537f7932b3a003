"""The table of results, printed a row at a time."""

from collections import Counter
from dataclasses import dataclass


@dataclass
class Figure:
    name: str
    value: float | None  # None if it was not measured.
    unit: str
    problem: str = ""

    def __str__(self) -> str:
        if self.value is None:
            return "failed" if self.problem else "-"
        return f"{self.value:,.{0 if abs(self.value) >= 100 else 1}f} {self.unit}"


def print_row(what: str, ours: str, other: str, theirs: str, ratio: str, target: str,
              verdict: str) -> None:
    line = f"{what:<50}{ours:>12}  {other:<17}{theirs:>12}{ratio:>9}  {target:<17}{verdict}"
    print(line.rstrip(), flush=True)


class Table:
    def __init__(self) -> None:
        self.verdicts: Counter[str] = Counter()
        self.problems: dict[str, None] = {}  # In order, each once.

    def heading(self, title: str) -> None:
        print()
        print_row(title, "khist", "against", "", "ratio", "target", "")

    def row(self, what: str, ours: Figure, other: Figure | None, ratio: str, target: str,
            met: bool | None) -> None:
        verdict = "" if not target else "unknown" if met is None else "met" if met else "MISSED"
        self.verdicts[verdict] += 1
        self.problems |= {f.problem: None for f in (ours, other) if f and f.problem}
        hook = ours.name.partition(" (")[2]
        print_row(f"{what} ({hook}" if hook else what, str(ours), other.name if other else "",
                  str(other or ""), ratio, target, verdict)

    def cheaper(self, what: str, ours: Figure, other: Figure, times: float | None = None) -> None:
        """khist should cost at most 1/times of the other."""
        target = "" if times is None else "no dearer" if times == 1 else f"{times:g}x cheaper"
        # No tool makes events faster, so such a figure is noise and decides nothing.
        if ours.value is None or other.value is None or other.value <= 0:
            self.row(what, ours, other, "", target, None)
            return
        ratio = f"{other.value / ours.value:.2f}x" if ours.value > 0 else ""
        self.row(what, ours, other, ratio, target, ours.value * (times or 1) <= other.value)

    def within(self, what: str, ours: Figure, base: Figure, percent: float | None = None) -> None:
        """khist should cost at most so much more than the base."""
        target = "" if percent is None else f"at most +{percent:g}%"
        if ours.value is None or base.value is None or base.value <= 0:
            self.row(what, ours, base, "", target, None)
            return
        more = 100 * (ours.value / base.value - 1)
        self.row(what, ours, base, f"{more:+.0f}%", target, more <= (percent or 0))

    def at_most(self, what: str, ours: Figure, limit: float) -> None:
        met = None if ours.value is None else ours.value <= limit
        self.row(what, ours, None, "", f"at most {limit:g} {ours.unit}", met)

    def show(self, what: str, ours: Figure) -> None:
        self.row(what, ours, None, "", "", None)

    def summary(self) -> None:
        print(f"\nTargets: {self.verdicts['met']} met, {self.verdicts['MISSED']} missed, "
              f"{self.verdicts['unknown']} unknown.")
        for problem in self.problems:
            print(problem)
