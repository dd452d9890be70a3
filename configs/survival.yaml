# Ewees et al.'s (2022) nine optimizers with a Cox model, on equal budgets and held-out patients.
# Three datasets come with the `survset` extra; `metafs datasets fetch` downloads the fourth.
runs: 10
population: 20
iterations: 50

datasets:
  - dlbcl
  - {name: lung_survival, optional: true}
  - dutch_breast
  - aml

optimizers: [iao, ao, firefly, ssa, ga, pso, de, mfo, woa]
