"""The `papergrain` command, and the local stack behind `up`."""
