"""Reading and writing what a library stores, inside a transaction."""
