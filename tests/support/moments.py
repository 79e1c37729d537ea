"""The functions at which a test may give a daemon an accident (see hasty.py)."""

BEFORE_A_SNAPSHOT = "topics.state:StateWriter.write"
SENDING_A_SNAPSHOT = "topics.state:StateWriter._send"
BEFORE_THE_OFFSETS = "kafka.producing:TransactionalProducer.commit"
AWAITING_THE_BROKER = "kafka.producing:TransactionalProducer._await"  # For the offsets, then for the commit.
READING_A_SNAPSHOT = "topics.state:StateReader._piece"
FENCING = "kafka.producing:TransactionalProducer.fence"
LEARNING = "counters:Counters.add"
FENCING_AN_OWNER = "topics.rewriting:Rewrite._fence"
BEFORE_A_RESTORE = "topics.state:StateReader.read_settled"
