"""What goes with this? For one query with reasons, and for a whole catalogue at once."""
