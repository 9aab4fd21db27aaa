"""`review.html`: a page on which to check a result and correct it."""
