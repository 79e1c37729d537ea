"""The typed adapter over kafka-python. Nothing else imports that library, and none of its errors get out."""

import logging

# It logs every retry as an error. The adapter reports what matters, once.
logging.getLogger("kafka").setLevel(logging.CRITICAL)
