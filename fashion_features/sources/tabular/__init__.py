"""Files as people save them. Nothing here knows what a column means."""
