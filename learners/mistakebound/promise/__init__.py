"""The promise on the served decision: its guard and its tracker."""
