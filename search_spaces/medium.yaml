# Longer training, for 31 to 150 specimens.
extends: default.yaml
depth: {low: 1, high: 4}
batch_size: [32, 64]
steps: [400, 800]
scaling: composition
