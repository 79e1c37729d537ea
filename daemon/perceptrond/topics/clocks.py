"""When each message of a partition is due in the merge by time, whatever a few wrong clocks say."""

import numpy as np

# A message is compared with 15 of those after it, at each of these spacings.
_VOTERS, _STRIDES = 15, (1, 4, 16, 64)
LOOKAHEAD = _VOTERS * _STRIDES[-1]


def due_times(times: list[int]) -> list[int]:
    """A message's own time, unless half of those after it are earlier. Then it goes with the next sound one.

    One that is stamped ahead would hold its partition up. One that is stamped behind needs no mending: it
    goes when the one before it has gone, and takes no other along. A time of 0 or less has no vote.
    """
    if times == sorted(times):
        return times
    own = np.array(times, dtype=np.float64)  # A sum of two 64-bit times may fit no integer type.
    stamped = own > 0
    ahead = np.zeros(len(own), dtype=bool)
    for stride in _STRIDES:
        earlier, voters = np.zeros((2, len(own)), dtype=np.int8)
        for gap in range(stride, min(len(own), _VOTERS * stride + 1), stride):
            voters[:-gap] += stamped[gap:]
            earlier[:-gap] += stamped[gap:] & (own[gap:] < own[:-gap])
        ahead |= (earlier > 0) & (2 * earlier >= voters)
    due = times.copy()
    sound = np.flatnonzero(stamped & ~ahead)  # The last stamped one has no voters, so it is among them.
    suspects = np.flatnonzero(ahead)
    for index, following in zip(suspects.tolist(), sound[sound.searchsorted(suspects)].tolist(), strict=True):
        due[index] = min(times[index], times[following])
    return due
