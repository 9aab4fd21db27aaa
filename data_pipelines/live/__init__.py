"""Live video: a camera, a stream or a pipe, read so that a slow user loses frames and not time."""
