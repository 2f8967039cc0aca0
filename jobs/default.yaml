# The default search on the bundled example, whose curves are simulated.
# Add `data: your-table.csv` to search your own table. Paths are relative to this file.
folds: all
predict:
  output: output/default/held-out.csv
  plot: output/default/held-out.png
sensitivity:
  output: output/default/sensitivity.csv
  plot: output/default/sensitivity.png
report:
  output: output/default/report.html
