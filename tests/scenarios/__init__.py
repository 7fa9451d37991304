"""Calls of the C ABI. Each public generator yields what it sees, which must be the same in both
libraries."""
