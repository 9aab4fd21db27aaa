"""The pixels that a result shows: encoding them, and blurring the heads in them."""
