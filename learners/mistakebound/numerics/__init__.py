"""numba's settings, and the arrays and linear algebra of compiled code."""
