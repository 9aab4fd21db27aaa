"""Following people from frame to frame, from the past alone."""
