"""The command line: a file a command, and the settings that they share."""
