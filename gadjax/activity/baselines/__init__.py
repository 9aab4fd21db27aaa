"""The four methods that the Café paper compares with, built from its description: none is a reproduction."""
