"""Small helpers that several parts need. They import no other part."""
