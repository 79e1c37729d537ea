"""The two mistake bounds: Theorem 10 with its witnesses, and the sharp bound."""
