# Long training and weak regularization, for over 150 specimens. XLA compiles once for each depth,
# width and batch size, so these have few values.
extends: medium.yaml
depth: {low: 2, high: 3}
width: [48, 64]
activation: relu
dropout: {low: 0.0, high: 0.1}
batch_size: [48, 64]
sma_window: {low: 1, high: 13}
steps: 2400
learning_rate: {low: 0.007, high: 0.016, log: true}
weight_decay: {low: 0.04, high: 0.25, log: true}
input_noise: {low: 0.004, high: 0.03, log: true}
smoothness: {low: 1.0e-7, high: 1.0e-4, log: true}
input_power: {low: 0.4, high: 0.6}
