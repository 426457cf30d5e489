"""Windows that ask something of the user."""
