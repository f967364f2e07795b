"""Prints one table of every ratio, and exits 1 if one misses its "must"."""

import importlib
import pkgutil
import sys
from pathlib import Path

from benchmarks.harness import Ratio


def _row(ratio: Ratio) -> str:
    sign = "≥" if ratio.higher_is_better else "≤"

    def shown(value: float) -> str:
        return f"{value:+,.0f} {ratio.unit}" if ratio.difference else f"{value:.3g}"

    def bound(value: float | None) -> str:
        return "" if value is None else f"{sign} {shown(value)} {'met' if ratio.meets(value) else '**missed**'}"

    ours, theirs = (f"{figure:,.0f}" if figure >= 1000 else f"{figure:.4g}" for figure in (ratio.ours, ratio.theirs))
    figures = f"{ours} / {theirs} {ratio.unit}"
    cells = (ratio.measure, ratio.against, figures, f"**{shown(ratio.value)}**", bound(ratio.must), bound(ratio.goal))
    return f"| {' | '.join(cells)} |"


def main() -> int:
    found = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name[0] != "_"]
    print("| Measure | Against | Figures | Ratio | Must | Goal |\n|---|---|---|---|---|---|")
    missed = False
    for topic in sys.argv[1:] or found:
        module = importlib.import_module(f"benchmarks.{topic}")
        for ratio in getattr(module, "measure", list)():
            print(_row(ratio), flush=True)
            missed |= not ratio.meets(ratio.must)
    return int(missed)


sys.exit(main())
