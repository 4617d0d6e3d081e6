"""The SQLite file itself: opening it, locks, transactions, what each may do, and format versions."""
