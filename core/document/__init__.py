"""The user's work on an image as immutable values: its edits, its history and its bytes.

Nothing here touches the disk. `project` reads and writes the files.
"""
