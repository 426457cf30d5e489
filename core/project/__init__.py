"""The owner of a folder's work: its files, its documents, and the jobs that run on them."""
