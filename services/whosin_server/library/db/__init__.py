"""The tables, and transactions that cannot leave their library."""
