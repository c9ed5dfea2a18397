"""The formulas of the catalogue ops, which score every query against every item.

`prologue` reduces each row to a few scalars. A kernel then takes the dot products of a tile of
pairs, and `epilogue` turns them into scores. `exact` scores the pairs whose dot product cancels,
and `filter` lets top-k and rank dismiss most pairs cheaply. `kinds` lists the scores on offer.
`polar` does the same jobs where each query has its own curvature, and `softmax` ends the losses.
"""
