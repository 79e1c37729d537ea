"""Why records were rejected, for someone who does not know the codes."""

NOTABLE_SHARE = 0.01  # Of the records, as in the alert.

# By reason: what is wrong with a record, and the mend.
CAUSES = {
    "tombstone": ("no value (a tombstone)", ""),
    "not_utf8": ("not UTF-8", "Have the producer write JSON in UTF-8."),
    "not_json": ("not JSON", "Have the producer write one JSON object a message."),
    "not_object": ("not a JSON object", "Have the producer write one JSON object a message."),
    "schema_registry": ("Avro or Protobuf", "Pass --schema-registry."),
    "unknown_schema": ("an unknown schema id", "Check that --schema-registry is the producers' registry."),
    "undecodable": ("a body that does not fit its schema", "Look at the producer."),
    "not_event": ("not a change event", "Leave out --envelope for this topic."),
    "ignored_event": ("an update or delete that teaches nothing", ""),
    "bad_row": ("a malformed row", ""),
    "too_large": ("too large", "Have the producer send less in each."),
    "too_deep": ("nested too deeply", "Have the producer flatten them."),
    "too_many_fields": ("too many fields", "Have the producer send less in each."),
    "no_label": ("no label", "Check --label, or set --label-wait if labels come later."),
    "bad_label": ("a label that cannot be read", "Check --label and --positive."),
    "bad_id": ("an id that cannot be used", "Check --id."),
    "bad_value": ("a value that cannot be used", "Mend the field, or leave it out with --ignore."),
    "outside_ball": ("a norm over 1", "Scale the records down, or leave out --scale none."),
}


def cause(reason: str) -> str:
    return CAUSES[reason][0] if reason in CAUSES else reason.replace("_", " ")


def mend(reason: str) -> str:
    return CAUSES[reason][1] if reason in CAUSES else ""
