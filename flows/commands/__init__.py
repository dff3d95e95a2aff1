"""The commands of `fashion`. Each imports what is slow to load only when it runs."""
