"""The mistake bounds: Theorem 10, with its witnesses and the paper's formula, and the sharp bound."""
