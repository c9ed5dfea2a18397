"""The rest of the ball, the layers and the optimiser, as cases of `python -m bench`."""
