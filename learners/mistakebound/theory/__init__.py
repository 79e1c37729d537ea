"""The rest of Birnbaum and Shalev-Shwartz (NIPS 2012), as tools.

- `design`: polynomials that meet Equation 9, and so Theorem 3's kernel and the least B.
- `guarantees`: what the theorems promise, and after how many examples.
- `svm`: Theorem 1's batch learner, as a scikit-learn style estimator.

Import from those modules: this one loads nothing, since scipy's solvers are slow to import.
"""
