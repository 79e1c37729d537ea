"""From a batch of messages to blocks of records. A format has a file."""
