# A few seconds on real data, to see that everything works. Too short to conclude anything from.
runs: 5
population: 6
iterations: 10

datasets:
  - lung_harvard1
  - {name: aml, optional: true} # survival, from the `survset` extra

optimizers: [maoa, pso, iao, all]
