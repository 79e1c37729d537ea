"""The mistake bounds: Theorem 10 in two forms, with its witnesses, and the sharp bound."""
