"""Child processes: whatever can abort, spin or exhaust memory runs in one."""

from inspector.workers.pool import call, pool
from inspector.workers.process import Spec

__all__ = ["Spec", "call", "pool"]
