"""The public catalogue ops, which score queries against a whole table of items."""
