"""What the benchmarks share. Import it first: it limits every library to one thread."""

import os
import time

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # These can force a slow kernel.
    os.environ.pop(variable, None)

LUNG = ["lung_ontario", "lung_adenocarcinoma", "lung_michigan", "lung_harvard2", "lung_harvard1"]
SURVIVAL = ["lung_survival", "aml", "dlbcl", "dutch_breast"]


def seconds_per_call(function, arguments):
    """Mean processor time over all arguments but the first, which warms the function up."""
    function(arguments[0])
    start = time.process_time()
    for argument in arguments[1:]:
        function(argument)
    return (time.process_time() - start) / (len(arguments) - 1)


def print_table(title, columns, rows):
    """A Markdown table, printed row by row as the rows are measured."""
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
