"""Making whole tracks from their pieces, once the whole video is known."""
