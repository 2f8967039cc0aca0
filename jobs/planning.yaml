# Which irradiation conditions keep conductivity high? Predictions and intervals over a grid,
# from the bundled example, whose curves are simulated.
# The inputs are only those that a planner chooses; the rest are not known beforehand.
inputs: [u235_bol_wtpct, fission_density_per_cm3]
predict:
  specimens: planning-conditions.csv
  temperatures: 50:250:25
  band: curve
  output: output/planning/predictions.csv
  plot: output/planning/predictions.png
# Which conditions should the next irradiation test?
suggest:
  vary:
    u235_bol_wtpct: 20:40
    fission_density_per_cm3: 4e21:7e21
  output: output/planning/next.csv
  plot: output/planning/next.png
