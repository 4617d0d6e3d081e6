"""Small helpers that several parts need. They import only the standard library."""
