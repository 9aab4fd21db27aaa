"""The headline figures and charts of a result, and of many results pooled."""
