"""Keep the allocator from slowing work on clips down."""

import numpy as np


def keep_freed_memory() -> None:
    """glibc gives a clip's arrays back to the system as they are freed, and the page faults then take half the time.

    Once it has seen a block of up to 32 MB freed, it keeps up to twice as much. See M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(30 * 2**20, np.uint8)
