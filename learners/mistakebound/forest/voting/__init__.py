"""For many classes: deep randomized trees whose leaves vote.

Boosting would need trees for each class. These cost the same however many classes there are.
"""
