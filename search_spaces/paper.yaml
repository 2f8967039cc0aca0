# The recipe of Kautz et al., Comput. Mater. Sci. 161 (2019) 107. On a few specimens it is far
# slower and less accurate than the default space.
depth: 7
width: 128
activation: elu
batch_norm: true
dropout: 0.2
head: grid
scaling: maxabs
batch_size: 4000
copies: 4000
learning_rate: 0.001
schedule: constant
weight_decay: 0.0
steps: 1000
stop_tolerance: 0.005
stop_patience: 10
sma_window: {low: 2, high: 25}
# The paper draws noise from stated uncertainties. For data with none, its level is searched.
input_noise: [0.0, 0.01]
target_noise: 0.01
