"""The motion of the camera: measured from the background, kept as a path, and taken out of boxes."""
