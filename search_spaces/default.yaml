# Compact networks and short training, for up to 30 specimens. On a larger table, the name `default`
# stands for medium.yaml or large.yaml. docs/search-spaces.md explains each hyperparameter.
depth: {low: 1, high: 3}
width: [32, 64]
activation: [elu, relu]
dropout: {low: 0.0, high: 0.3}
batch_size: [16, 32]
sma_window: {low: 1, high: 25}
steps: [300, 500]
learning_rate: {low: 0.006, high: 0.03, log: true}
weight_decay: {low: 0.15, high: 3.0, log: true}
input_noise: {low: 0.01, high: 0.2, log: true}
smoothness: {low: 1.0e-7, high: 1.0e-3, log: true}
slope_penalty: 5.0e-4
scaling: [composition, bounded]
input_power: {low: 0.5, high: 1.0}
