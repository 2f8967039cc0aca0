"""Which inputs drive the target, according to the ensemble, and which of them the data support.

Beyond the axes of `arrays`, G is collinear groups, V variants of the ensemble, and B the copies of
an input in a randomization test.
"""
