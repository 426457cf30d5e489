"""Images, masks and stroke pictures as files."""
