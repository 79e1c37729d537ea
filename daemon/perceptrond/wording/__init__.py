"""What a report means, in the sentences that the status page and `replay`'s summary share."""

from typing import Any

Report = dict[str, Any]
