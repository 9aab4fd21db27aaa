"""Generated scenes: a café, a crowd, a room and a gathering."""
