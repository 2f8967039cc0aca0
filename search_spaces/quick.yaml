# A first look: the default space with small networks and short training.
extends: default
depth: {low: 1, high: 2}
width: [16, 32]
activation: elu
batch_size: [16, 32]
steps: 150
