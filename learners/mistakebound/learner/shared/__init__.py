"""What the two loops share: state, growth, changes of budget, and counts."""
