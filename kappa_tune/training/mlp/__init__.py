"""One MLP configuration fitted on many folds at once, with TensorFlow.

Array axes: F folds in a stack, E batches in an epoch, B samples in a batch, S specimens,
D features and K outputs.
"""
