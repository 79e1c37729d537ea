"""Online learning with live mistake bounds."""
