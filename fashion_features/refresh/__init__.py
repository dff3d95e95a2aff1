"""From last night's snapshot and tonight's files to the next snapshot."""
