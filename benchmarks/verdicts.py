"""How often pure noise gets a winner, or a score above chance: the tests' cases at full size."""

import sys
from pathlib import Path

from common import print_table

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.stats.test_false_claims import NOISE, rates

if __name__ == "__main__":
    print_table(
        "False claims in 400 experiments",
        ["Experiment", "Wilcoxon alone", "metafs names a winner", "Above chance"],
        (
            (name, *(f"{rate:.1%}" for rate in rates(*case, experiments=400)))
            for name, case in NOISE.items()
        ),
    )
