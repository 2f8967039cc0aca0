# The experiment of Kautz et al., Comput. Mater. Sci. 161 (2019) 107, on the bundled example.
# Its curves are simulated, so this repeats the method and claims nothing of the paper's figures.
space:
  extends: paper
  input_noise: 0.0  # only the stated uncertainties, as in the paper
models: [mlp]
holdout: [F]
folds: all
trials: 8  # the network is fixed, so these try SMA windows and share their training

# The paper's scores, before and after the SMA: on segment F, and on its 80/20 split of noisy
# copies. That split has copies of each specimen on both sides, so it says nothing of a new one.
noisy_split:
  output: output/paper/scores.csv
sensitivity:
  sweep_range: paper
  output: output/paper/sensitivity.csv
  plot: output/paper/sensitivity.png
report:
  output: output/paper/report.html
