"""What becomes of the records that have no label."""

UNLABELLED = {
    "undecided": "It is too soon to tell whether a record with no label is negative, so none is learned yet.",
    "negative": "A record with no label is taken for negative, once most labels would have come.",
    "dropped": "A record that gets no label is not learned.",
}
