"""Reference answers that share no code with hypkern.

`textbook` holds the formulas in mpmath, `promise` judges an op against them, and `dense` gives
float64 answers for whole catalogues.
"""
