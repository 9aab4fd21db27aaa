"""A relative model that stays as it is, and a small head that learns to name its episodes from SigLIP's embeddings."""
