"""Activities named in words: SigLIP in Flax, the crops that it is shown, and the choice of a name."""
