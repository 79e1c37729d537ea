"""Trees over recent rows, refitted one at a time. Start with `forest`.

It sees names' keys, raw values, labels and weights, and nothing of the other predictors.
"""
